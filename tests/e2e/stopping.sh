# How the daemon ends. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_finishes_accepted_work_after_a_signal() {
  start_a_window_key_download
  start_daemon
  for kind in porep window winning; do cuzk-bench sample $kind 2KiB -o $kind.pb; done
  bench single --request window.pb &
  local client=$!
  await_log 'job 1 accepted'
  kill -TERM "$daemon"
  await_log 'stopping'
  # A sealing call that comes in the same moment as the signal may still be accepted.
  await_output 1 'UNAVAILABLE: the daemon is stopping' bench single --request porep.pb
  bench single --request window.pb &
  local latecomer=$!
  eventually has_lines 2 'accepted: kind=window' daemon.log
  expect 0 COMPLETED bench single --request winning.pb
  end_the_download
  wait "$client" || fail "the accepted job was lost"
  wait "$latecomer" || fail "the WindowPoSt that came after the signal was lost"
  wait "$daemon" || fail "it exited with $?"
}

is_frozen() { ! grep -h '^State:' /proc/"$1"/task/*/status | grep -v stopped > /dev/null; }

test_only_a_deliberate_second_signal_ends_it_at_once() {
  echo 'daemon.shutdown_delay = "1m"' >> cuzk.toml
  start_daemon
  # A frozen daemon gets both signals in the same moment. It takes SIGINT first, so the status would
  # be 143 if SIGTERM ended it.
  kill -STOP "$daemon"
  eventually is_frozen "$daemon"
  kill -INT "$daemon" && kill -TERM "$daemon"
  kill -CONT "$daemon"
  await_log 'stopping'
  # The time in which a signal counts as a repeat has begun once neither is pending.
  eventually grep -qE '^ShdPnd:\s+0+$' "/proc/$daemon/status"
  sleep 0.1
  kill -INT "$daemon"
  local status=0
  wait "$daemon" || status=$?
  ((status == 130)) || fail "it exited with $status"
}

test_exits_with_an_error_once_its_device_has_stalled() {
  echo 'gpus.stall_limit = "1ms"' >> cuzk.toml
  start_daemon
  cuzk-bench sample winning 2KiB -o request.pb
  expect 1 'FAILED: the last device has left service: a task stalled' \
    bench single --request request.pb
  local status=0
  wait "$daemon" || status=$?
  ((status == 1)) || fail "it exited with $status"
}

test_stops_on_a_signal_and_starts_after_a_crash() {
  start_daemon
  kill -KILL "$daemon"
  wait "$daemon" || true
  [[ -S run/cuzk.sock ]] || fail "a crash leaves the socket"
  start_daemon
  expect 1 'in use' cuzk --config cuzk.toml
  kill -TERM "$daemon"
  wait "$daemon" || fail "it exited with $?"
  expect 1 UNAVAILABLE bench preload -c wpost-2k
}
