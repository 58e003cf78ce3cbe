# What the daemon's surroundings can do to it. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_a_hangup_reloads_the_settings_and_a_bad_file_changes_nothing() {
  needs curl
  echo 'daemon.allow = ["127.0.0.2"]' >> cuzk.toml
  start_daemon_with_page --listen 127.0.0.1:0
  sed -i s/127.0.0.2/127.0.0.1/ cuzk.toml
  echo 'logging.level = "loud"' >> cuzk.toml
  kill -HUP "$daemon"
  await_log 'error the reload changed nothing: cuzk.toml:7: logging.level'
  expect 1 UNAVAILABLE bench status

  sed -i s/loud/debug/ cuzk.toml
  echo 'synthesis.threads = 1' >> cuzk.toml
  kill -HUP "$daemon"
  await_log 'reloaded cuzk.toml$'
  await_log 'changed daemon.allow from \[127.0.0.2\] to \[127.0.0.1\]'
  expect 0 '^1$' grep -c 'takes a restart' daemon.log
  await_log 'warning it takes a restart to change synthesis.threads from 0 to 1'
  expect 0 '^ok$' get /healthz
  ! get /healthz --interface 127.0.0.2 || fail "the status port served a peer that was removed"
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb --record record
  await_log 'debug job 1: partition=0'
  expect 0 '"logging.level": "debug"' cat record
}

test_a_hangup_loses_no_job() {
  start_a_window_key_download
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  bench single --request request.pb &
  local client=$!
  await_log 'job 1 accepted'
  kill -HUP "$daemon"
  await_log 'reloaded'
  end_the_download
  wait "$client" || fail "the job was lost"
  kill -TERM "$daemon"
  wait "$daemon" || fail "it exited with $?"
}

# Prints the size of the answer to a health check, made with the certificates in a folder.
check_health_as() {
  printf '\0\0\0\0\0' |
    curl --silent --noproxy '*' --max-time 30 --http2 --data-binary @- --cacert "$1/ca.pem" \
      --cert "$1/client.pem" -H 'content-type: application/grpc' --connect-to "::$address" \
      https://cuzk/grpc.health.v1.Health/Check | wc -c
}

test_a_hangup_takes_up_new_certificates_unless_they_are_damaged() {
  needs curl openssl
  for name in old new; do "$root/deploy/make-certificates" $name 2> /dev/null; done
  cp -r old live
  printf 'daemon.tls_%s\n' 'cert = "live/server.pem"' 'key = "live/server.pem"' \
    'client_ca = "live/ca.pem"' >> cuzk.toml
  start_daemon --listen 127.0.0.1:0
  cp new/ca.pem live && head -c 100 new/server.pem > live/server.pem
  kill -HUP "$daemon"
  await_log 'the reload changed nothing: daemon.tls_key: live/server.pem does not hold'
  expect 0 '^7$' check_health_as old
  cp new/server.pem live
  kill -HUP "$daemon"
  await_log 'reloaded cuzk.toml and the TLS files'
  expect 0 '^7$' check_health_as new
  ! check_health_as old || fail "the old certificates still work"
}

# Each of these jobs fails at once and logs two lines.
log_more_until_some_is_dropped() {
  echo '["AAAA"]' > vanilla.json
  bench batch -t wpost --vanilla vanilla.json -c 1000 -j 4 &> /dev/null || true
  bench metrics > scraped && grep -q '^cuzk_log_lines_dropped_total [1-9]' scraped
}

test_proves_and_stops_while_nobody_reads_its_output() {
  mkfifo pipe
  exec {unread}<> pipe
  dd if=/dev/zero of=pipe bs=4096 oflag=nonblock status=none 2> /dev/null || true
  cuzk --config cuzk.toml >&"$unread" 2>&1 &
  daemon=$!
  address=unix://$folder/run/cuzk.sock
  eventually test -S run/cuzk.sock
  eventually log_more_until_some_is_dropped
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  kill -TERM "$daemon"
  wait "$daemon" || fail "it exited with $?"
}

test_serves_beside_more_idle_connections_than_it_has_descriptors() {
  needs curl prlimit
  # shellcheck disable=SC2317
  cuzk() { exec prlimit --nofile=64 cuzk "$@"; }
  start_daemon_with_page --listen 127.0.0.1:0
  local port idle
  for port in "$address" "$page"; do
    for _ in {1..100}; do exec {idle}<> "/dev/tcp/${port/://}"; done
  done
  expect 0 '^ok$' get /healthz
  # This job has to open its key's files.
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  expect 1 '^0$' grep -c 'Too many open files' daemon.log
  exec {idle}>&-
}

test_proves_posts_on_the_cpu_if_it_starts_without_its_card() {
  needs curl
  sed -i 's/^gpus.backend.*/daemon.status_listen = "127.0.0.1:0"/' cuzk.toml
  cuzk-without-a-card cuzk.toml &> daemon.log &
  daemon=$!
  await_log 'cuzk-daemon ready on '
  await_log 'no card is left, so PoSts are proved on the CPU'
  # shellcheck disable=SC2034
  address=unix://$folder/run/cuzk.sock page=$(sed -n 's/.*status page on //p' daemon.log)
  cuzk-bench sample window 2KiB -o window.pb
  expect 0 COMPLETED bench single --request window.pb
  cuzk-bench sample snap 2KiB -o snap.pb
  expect 1 'the last device has left service: it fell off the bus' bench single --request snap.pb
  expect 0 'only PoSts are proved, on the CPU: it fell off the bus' get /healthz
  expect 0 '^503$' get /healthz --output /dev/null --write-out '%{http_code}'
  kill -TERM "$daemon"
  await_log 'exiting, since no device is left'
  ! wait "$daemon" || fail "it did not report the lost card by its status"

  echo 'gpus.cpu_fallback = false' >> cuzk.toml
  expect 1 'no card can be used: it fell off the bus' cuzk-without-a-card cuzk.toml
}
