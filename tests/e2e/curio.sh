# The daemon under Go's gRPC library, which tests/curio calls as Curio does. `make curio-check` builds
# that client. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

# Makes requests of the sizes that 32 GiB sectors have. The PoRep's key is still downloading, so those
# jobs stay queued until `end_the_download`. They then fail, since the key is empty.
prepare_curios_requests() {
  needs cuzk-curio
  own_keys
  local params kind
  params=$(grep -oP '"porep","size":"32GiB".*"key_file":"\K[^.]+' "$root/tests/expected/circuits.txt")
  touch "own/$params".{vk,params}{,.aria2}
  cuzk-bench sample porep 32GiB -o porep
  for kind in window winning; do cuzk-bench sample $kind 2KiB -o $kind; done
  # A PoSt does not read field 10, which holds this padding.
  { printf '\122\200\200\200\034' && head -c 56M /dev/zero; } >> window
  { printf '\122\200\200\012' && head -c 160K /dev/zero; } >> winning
}

# Each try that ends is a line of the file `tries`.
connect_curio() {
  exec {curio}> >(exec cuzk-curio "$address" > tries)
  eventually test -f tries
}

# start_tasks COUNT REQUEST
start_tasks() { echo "$1 $2" >&"$curio"; }

# prove_posts KIND...
prove_posts() {
  local kind before
  for kind; do
    before=$(grep -c "^$kind " tries || true)
    start_tasks 1 "$kind"
    eventually has_lines $((before + 1)) "^$kind " tries
  done
  ! grep -E '^win' tries | grep -v ' 1 COMPLETED ' || fail "a PoSt failed"
}

test_curio_gets_both_posts_past_a_flood_of_poreps_on_its_one_connection() {
  prepare_curios_requests
  echo 'memory.total_budget = "1GiB"' >> cuzk.toml
  start_daemon
  connect_curio
  start_tasks 48 porep
  await_log 'job 4 accepted'
  prove_posts winning window
  expect 1 '^0$' grep -c '^porep' tries
  end_the_download
  eventually has_lines 48 '^porep 1 FAILED' tries
  cat tries
  local peak_kib
  peak_kib=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$daemon/status")
  echo "peak resident memory: $peak_kib KiB"
  ((peak_kib < 1792 * 1024)) || fail "it held more than its budget and 0.75 GiB"
}

test_curio_loses_no_call_in_restarts_with_a_short_queue() {
  prepare_curios_requests
  end_the_download
  start_under_socket_activation
  connect_curio
  local round
  for round in 1 2 3; do
    start_tasks 2 porep
    start_tasks 1 window
    eventually has_lines "$round" 'job 1 accepted' daemon.log
    kill "$(< pid)"
    start_tasks 2 porep
    start_tasks 1 winning
    # A daemon takes jobs before it is ready, and never says that it is if the signal comes first.
    eventually has_lines $((round + 1)) 'listening on .* \(from systemd\)' daemon.log
    eventually has_lines $((6 * round)) . tries
  done
  cat tries
  expect 1 '^0$' grep -cvE '^(porep 1 FAILED|win[a-z]+ 1 COMPLETED) ' tries
}

test_curio_spends_one_try_of_each_task_on_a_crash() {
  prepare_curios_requests
  start_under_socket_activation
  connect_curio
  start_tasks 2 porep
  await_log 'job 2 accepted'
  touch may-crash
  kill -KILL "$(< pid)"
  eventually has_lines 2 'job 2 accepted' daemon.log
  end_the_download
  eventually has_lines 4 . tries
  cat tries
  expect 0 '^2$' grep -c '^porep 1 Unavailable' tries
  expect 0 '^2$' grep -c '^porep 2 FAILED' tries
}

test_curio_loses_no_task_in_a_restart_with_a_minute_of_sealing_queued() {
  prepare_curios_requests
  # On a busy machine, the CPU's last PoSts can stretch this minute past the default grace.
  echo 'daemon.shutdown_grace = "5m"' >> cuzk.toml
  start_under_socket_activation
  connect_curio
  start_tasks 8 porep
  await_log 'job 8 accepted'
  kill "$(< pid)"
  await_log 'stopping'
  local end=$((SECONDS + 60))
  # A sealing call that comes in the same moment as the signal may still be accepted.
  prove_posts window
  start_tasks 8 porep
  while ((SECONDS < end)); do
    prove_posts winning window
    sleep 5
  done
  expect 1 '^0$' grep -c '^porep' tries
  end_the_download
  end=$((SECONDS + 60))
  # These come while one daemon hands over to the next, which has to wait for them. On a busy CPU a
  # WinningPoSt could take longer than the 20 s for which the client waits for that next daemon.
  until has_lines 16 '^porep . FAILED' tries; do
    ((SECONDS < end)) || fail "a task was lost: $(< tries)"
    prove_posts window
  done
  prove_posts winning
  cat tries
  local refused
  refused=$(grep -c '^porep 1 Unavailable' tries) || fail "no call was left to the next daemon"
  ((refused <= 8)) || fail "a call from before the signal was refused"
  expect 0 "^$((16 - refused))\$" grep -c '^porep 1 FAILED' tries
  expect 0 "^$refused\$" grep -c '^porep 2 FAILED' tries
}
