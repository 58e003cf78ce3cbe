# These test `cuzk processor` with a real daemon. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

# start_processor STAGE [FLAG...] starts one whose input is descriptor 3. It writes to `answers` and
# `processor.log`.
start_processor() {
  mkfifo tasks
  cuzk processor "$@" --addr "unix://$folder/run/cuzk.sock" < tasks > answers 2> processor.log &
  processor=$!
  exec 3> tasks
  eventually grep -qx "$1 processor ready" answers
}

# send_post ID KIND VERSION [COUNT] sends a task whose sectors all have one sample's 2 KiB files.
send_post() {
  local zeros comm_r files replicas sector=$folder/sector$1
  zeros=$(printf '0,%.0s' {1..31})0
  comm_r=$(cuzk-bench sample-sector "$2" 2KiB "$sector" | head -c 64 | tr a-f A-F |
    basenc --base16 --decode | od -An -v -tu1 | xargs | tr ' ' ,)
  files="\"cache_dir\":\"$sector/cache\",\"sealed_file\":\"$sector/sealed\""
  replicas=$(seq --separator , --format "{\"sector_id\":%g,\"comm_r\":[$comm_r],$files}" "${4:-1}")
  printf '{"id":%s,"task":{"miner_id":1000,"proof_type":"%s","seed":[%s],"replicas":[%s]}}\n' \
    "$1" "StackedDrg${2^}2KiB$3" "$zeros" "$replicas" >&3
}

await_proof() {
  eventually grep -q "^{\"id\":$1," answers
  expect 0 "^\{\"id\":$1,\"err_msg\":null,\"output\":\{\"proofs\":\[\"[A-Za-z0-9+/]{256}\"\]" cat answers
}

test_the_processor_waits_for_a_daemon_that_starts_late_or_is_killed() {
  start_processor window_post
  send_post 1 window V1_2
  eventually grep -q 'task 1 waits for the daemon: .*UNAVAILABLE' processor.log
  start_daemon 3>&-
  await_proof 1

  kill -STOP "$daemon"
  send_post 2 window V1_2
  sleep 0.5
  kill -KILL "$daemon"
  wait "$daemon" || true
  start_daemon 3>&-
  await_proof 2
  exec 3>&-
  wait "$processor"
}

test_the_processor_repeats_a_job_that_a_stopping_daemon_dropped() {
  echo 'daemon.shutdown_grace = "0s"' >> cuzk.toml
  start_a_window_key_download
  start_daemon
  start_processor window_post
  send_post 1 window V1_2
  await_log 'job 1 accepted'
  kill "$daemon" && wait "$daemon"
  eventually grep -q 'task 1 waits for the daemon' processor.log
  end_the_download
  start_daemon 3>&-
  await_proof 1
}

test_the_processor_repeats_a_job_whose_daemon_lost_its_last_device() {
  echo 'gpus.stall_limit = "1ms"' >> cuzk.toml
  start_daemon
  start_processor winning_post
  send_post 1 winning V1
  eventually grep -q 'the last device has left service' processor.log
  expect 0 'task 1 waits for the daemon: the last device has left service' cat processor.log
}

test_the_processor_passes_on_the_daemons_error_and_goes_on() {
  start_daemon
  start_processor c2
  local task='"task":{"c1out":{"registered_proof":"StackedDrg2KiBV1"},"sector_id":1,"miner_id":2}'
  printf '{"id":%s,%s}\n' 1 "$task" 2 "$task" >&3
  exec 3>&-
  wait "$processor"
  has_lines 2 '"err_msg":"cuzk: vanilla_proof.Phase1Out.replica_id: is missing"' answers ||
    fail "$(cat answers)"
}

# No read is done within a nanosecond, and of so many reads some are looked at before they end.
test_the_processor_takes_its_time_limit_for_a_sector_from_the_flag() {
  expect 1 'must be more than zero' \
    cuzk processor window_post --addr "unix://$folder/absent.sock" --read-timeout 0s < /dev/null
  start_processor window_post --read-timeout 0.000001ms
  send_post 1 window V1_2 500
  exec 3>&-
  wait "$processor"
  expect 0 'is faulty: .*was still being read after 1e-09 s' grep -m 1 faulty processor.log
  grep -qE '"proofs":\[\],"faults":\[[0-9]' answers || fail "$(cat answers)"
}

# The pipe takes 64 KiB, and each of these lines puts more than 100 bytes into the log.
test_the_processor_goes_on_when_nobody_reads_its_log() {
  mkfifo log
  exec 4<> log
  { seq --format '%060g' 2000 && echo '{"id":1,"task":{}}'; } |
    timeout 60 cuzk processor c2 --addr "unix://$folder/absent.sock" > answers 2> log
  expect 0 'c1out: is missing' cat answers
}

test_the_processor_ends_when_nobody_reads_its_answers() {
  mkfifo tasks
  exec 3<> tasks
  timeout 60 cuzk processor c2 --addr "unix://$folder/absent.sock" < tasks | head -n 1
}

test_a_sample_sector_gives_a_proof_and_overwrites_nothing() {
  local comm_r
  read -r comm_r _ < <(cuzk-bench sample-sector window 2KiB sector)
  expect 1 'sector is not empty' cuzk-bench sample-sector window 2KiB sector
  expect 1 'must be window or winning' cuzk-bench sample-sector porep 2KiB other
  cuzk-bench gen-vanilla window-post --comm-r "$comm_r" --randomness "$(printf %064d 0)" \
    --sealed sector/sealed --cache sector/cache
  start_daemon
  expect 0 COMPLETED bench single --type window --vanilla wpost-vanilla.json
}
