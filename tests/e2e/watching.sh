# The status port, and the tools for finding faults. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

get() { curl --silent --noproxy '*' --max-time 30 "${@:2}" "http://$page$1"; }

# call_raw METHOD BYTES: a gRPC call with one short message, in printf's escapes. Prints the answer.
call_raw() {
  # shellcheck disable=SC2059
  printf "\\0\\0\\0\\0\\$(printf %o "$(printf "$2" | wc -c)")$2" |
    curl --silent --noproxy '*' --max-time 30 --http2-prior-knowledge --data-binary @- \
      -H 'content-type: application/grpc' -H 'te: trailers' "http://$address/$1"
}

# The daemon gets a copy of the keys, in the folder `own`.
own_keys() {
  [[ -d own ]] || cp -r "$keys" own
  sed -i "s|$keys|$folder/own|" cuzk.toml
}

# WindowPoSt jobs then wait for their key until `end_the_download`.
start_a_window_key_download() {
  own_keys
  touch "$(echo own/*-0170db1f*.params).aria2"
}

end_the_download() { rm own/*.aria2; }

await_health() {
  for _ in {1..300}; do
    [[ $(get /healthz) == "$1" ]] && return
    sleep 0.1
  done
  fail "/healthz never said: $1"
}

test_serves_its_routes() {
  needs curl
  start_daemon_with_page
  expect 0 '^ok$' get /healthz
  expect 0 '^Content-Type: application/json' get '/status.json?x=1' --include
  expect 0 '"gpu_workers": \[' get /status
  expect 0 '^cuzk_proofs_failed\{proof_kind="winning_post"\} 0$' get /metrics
  expect 0 '^HTTP/1.1 404' get /absent --include
  expect 0 '^HTTP/1.1 405' get /status --include -X POST
  expect 0 '^HTTP/1.1 400' get /status --include -X 'NOT HTTP'
  for _ in {1..80}; do exec {idle}<> "/dev/tcp/${page/://}"; done
  expect 0 '^ok$' get /healthz --max-time 5
  exec {idle}>&-
}

test_is_unhealthy_while_it_stops_and_takes_all_work_during_the_delay() {
  needs curl
  echo 'daemon.shutdown_delay = "1m"' >> cuzk.toml
  start_daemon_with_page --listen 127.0.0.1:0
  expect 0 ' 08 01$' od -An -tx1 <(call_raw grpc.health.v1.Health/Check '')
  kill "$daemon"
  await_log 'stopping'
  expect 0 '^HTTP/1.1 503' get /healthz --include
  expect 0 ' 08 02$' od -An -tx1 <(call_raw grpc.health.v1.Health/Check '')
  cuzk-bench sample porep 2KiB -o request.pb
  expect 1 'FAILED: .*\.vk' bench single --request request.pb
}

test_is_unhealthy_until_its_keys_are_there_and_sound() {
  needs curl
  own_keys
  rm own/*
  start_daemon_with_page
  expect 0 '^no key is in its folder$' get /healthz
  cp "$keys"/*.vk own
  for key in "$keys"/*.params; do head -c 5000 "$key" > "own/${key##*/}"; done
  await_health 'no key in its folder is usable'
  touch -d '1 hour ago' own/*
  await_health 'a key cannot be preloaded'
  await_output 0 '^cuzk_key_preload_failed\{circuit_id="winning-2k"\} 1$' get /metrics
  await_output 0 '"job_id": "preload winning-2k"' get /status
  cp "$keys"/*.params own
  await_health ok
}

test_says_what_each_key_is_and_needs_the_required_ones() {
  needs curl
  own_keys
  local window=(own/*-0170db1f*.params)
  echo '<html>502 Bad Gateway</html>' > "${window[0]}"
  touch -d '1 hour ago' own/*
  echo 'srs.require = ["wpost-2k"]' >> cuzk.toml
  start_daemon_with_page
  expect 0 '^the required key wpost-2k is damaged$' get /healthz
  expect 0 '^cuzk_key_state\{circuit_id="wpost-2k",state="damaged"\} 1$' get /metrics
  expect 0 '^cuzk_circuit_provable\{circuit_id="winning-2k"\} 1$' get /metrics
  expect 0 '"reason": ".*params is cut short or is no key' get /status
  # The daemon must never see the marker with a fresh date.
  touch -d '1 hour ago' marker && mv marker "${window[0]}.aria2"
  await_health 'the required key wpost-2k is downloading'
  expect 0 '^cuzk_key_download_stalled\{circuit_id="wpost-2k"\} 1$' get /metrics
  expect 0 '^circuit wpost-2k: downloading \(its download has stalled' bench status
  expect 0 '^state: the required key wpost-2k is downloading$' bench status
  expect 1 'FIX .*wpost-2k: its download has stalled' cuzk doctor -c cuzk.toml
  cp "$keys/${window[0]#own/}" own
  touch -d '2 minutes ago' own/*
  expect 0 'note .*wpost-2k: an old .aria2 file' cuzk doctor -c cuzk.toml
  rm own/*.aria2
  await_health ok
}

test_lists_its_services_by_reflection() {
  needs curl
  start_daemon --listen 127.0.0.1:0
  call_raw grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo '\072\0' > answer
  expect 0 . grep -ao cuzk.v1.ProvingEngine answer
  expect 0 . grep -ao grpc.health.v1.Health answer
}

test_a_busy_status_port_is_tried_again() {
  needs curl
  # No other test uses this address, so none takes the port while it is free.
  echo 'daemon.status_listen = "127.0.0.3:0"' >> cuzk.toml
  start_daemon_with_page
  local first=$daemon
  sed -i "s/127.0.0.3:0/$page/" cuzk.toml
  mv daemon.log first.log
  start_daemon --listen "unix://$folder/second.sock"
  await_log 'daemon.status_listen: .* in use'
  kill "$first"
  await_log "status page on $page"
  expect 0 '^ok$' get /healthz
}

test_the_allow_list_guards_both_ports() {
  needs curl
  echo 'daemon.allow = ["127.0.0.2"]' >> cuzk.toml
  start_daemon_with_page --listen 127.0.0.1:0
  expect 1 UNAVAILABLE bench status
  await_log 'refused 127.0.0.1, which is not in daemon.allow'
  ! get /healthz || fail "the status port served a stranger"
  expect 0 '^ok$' get /healthz --interface 127.0.0.2
}

test_warns_when_anyone_may_connect() {
  start_daemon --listen 127.0.0.1:0
  expect 1 '^0$' grep -c 'anyone who can reach' daemon.log
  kill "$daemon" && wait "$daemon"
  start_daemon --listen 0.0.0.0:0
  await_log 'anyone who can reach 0.0.0.0:[0-9]+ can send work'
}

# Only a daemon that has a miner gives the cuzk_lotus_ metrics. Another daemon's status port stands
# in for a miner that does not answer.
start_daemon_with_every_metric() {
  start_daemon_with_page --listen 127.0.0.1:0
  mv daemon.log other.log
  printf '%s\n' 'daemon.state_dir = "state"' 'lotus.listen = "127.0.0.1:0"' \
    "lotus.miners = ['token:http://$page']" >> cuzk.toml
  start_daemon_with_page
}

# names_only_metrics FILE: each name in the file is that of a metric in `scraped`. The metrics of
# cards and of slowdowns have no samples here, so their declarations count too.
names_only_metrics() {
  local name
  grep -oE '\bcuzk_[a-z_]+' "$1" | while read -r name; do
    grep -qE "^(# TYPE )?${name}[{ ]" scraped || fail "$1 names $name, which is no metric"
  done
}

test_the_metrics_the_alert_rules_and_the_dashboard_pass_promtool() {
  needs curl jq promtool
  start_daemon_with_every_metric
  cuzk-bench sample winning 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  # A job reaches the metrics before the log, but may reach both after its answer.
  await_log 'job 1 completed'
  get /metrics > scraped
  promtool check metrics < scraped
  promtool test rules "$root/tests/e2e/alerts_test.yml"
  names_only_metrics "$root/deploy/alerts.yml"
  expect 0 . grep 'proof_duration_seconds_bucket{proof_kind="winning_post",le="2.5"}' scraped

  # Each query becomes a recording rule, with the times that Grafana would fill in.
  local dashboard=$root/deploy/dashboard.json label
  jq '[.panels[].targets[]?.expr | gsub("\\$__(range|rate_interval)"; "5m")] | to_entries |
    {groups: [{name: "dashboard", rules: map({record: "query\(.key)", expr: .value})}]}' \
    "$dashboard" > rules.json
  expect 0 "SUCCESS: $(grep -c '"expr"' "$dashboard") rules" promtool check rules rules.json
  names_only_metrics "$dashboard"
  for label in $(jq -r '.templating.list[] | select(.name == "kind").query | gsub(","; " ")' "$dashboard"); do
    expect 0 . grep -m 1 "proof_kind=\"$label\"" scraped
  done
}

test_records_compares_and_traces() {
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 'A proof every' bench --log-level debug batch --request request.pb --record old --trace trace
  expect 0 '"name": "quotient 0"' cat trace
  expect 0 '"gpus.backend": "cpu"' cat old
  expect 0 'No regression' cuzk-bench compare old old
  # The same record, from another commit whose every quotient is far slower.
  sed -E '/"quotient": \[/,/\]/s/[0-9.]+/90000/; s/("commit": )"[^"]*"/\1"other"/' old > new
  expect 1 'a regression in quotient$' cuzk-bench compare old new
  expect 1 '"commit": .* -> "other"' cuzk-bench compare old new
  expect 1 'request.pb is not a record' cuzk-bench compare old request.pb
  expect 1 'uncompressed.* starts with ".x1f.x8b' cuzk-bench compare old <(gzip < old)
}

test_a_run_keeps_the_results_that_it_has() {
  echo 'daemon.queue_limit = 1' >> cuzk.toml
  start_a_window_key_download
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  expect 1 'cannot write absent/record' bench single --request request.pb --record absent/record
  expect 0 '0 completed' bench status
  expect 1 '1 of 2 proofs failed' bench batch --request request.pb -c 2 -j 2 --record record &
  local client=$!
  eventually grep -q '^1/2 FAILED' output
  end_the_download
  wait "$client"
  expect 0 'No regression' cuzk-bench compare record record
  ! bench metrics > /dev/full || fail "a full disk went unnoticed"
}

test_a_soak_is_answered() {
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 '^malformed and FAILED: 1$' bench soak --request request.pb -c 8 -j 8 --proofs proofs
  [[ $(stat -c %s proofs/0-0.proof) == 192 ]] || fail "the proofs were not kept"
  cuzk-bench sample window 8MiB -o keyless.pb
  expect 1 '2 of 2 calls got the wrong answer' bench soak --request keyless.pb -c 2
}
