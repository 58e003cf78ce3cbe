# The status port, and what it says of the daemon's health. `run` has the helpers and sets the
# variables.
# shellcheck shell=bash disable=SC2154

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
