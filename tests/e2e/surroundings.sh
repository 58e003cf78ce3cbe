# What the daemon's surroundings can do to it. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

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

test_proves_posts_on_the_cpu_if_the_card_that_it_names_is_gone() {
  sed -i 's/^gpus.backend.*/gpus.devices = [1]/' cuzk.toml
  MACHINE=other-card cuzk-without-a-card cuzk.toml &> daemon.log &
  daemon=$!
  await_log 'gpus.devices names card 1, which the driver does not find'
  await_log 'cuzk-daemon ready on '
  cuzk-bench sample window 2KiB -o window.pb
  expect 0 COMPLETED cuzk-bench -a "unix://$folder/run/cuzk.sock" single --request window.pb
  await_log 'the CPU is expected to need up to '
  kill -TERM "$daemon"
  ! wait "$daemon" || fail "it did not report the lost card by its status"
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

  MACHINE=no-driver expect 1 'no card can be used: no driver' cuzk-without-a-card cuzk.toml
  echo 'gpus.cpu_fallback = false' >> cuzk.toml
  expect 1 'no card can be used: it fell off the bus' cuzk-without-a-card cuzk.toml
}
