# The programs as a user meets them. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_generates_keys() {
  rm -rf "$keys"
  expect 0 '#\] 100%' cuzk keys generate window 2KiB --keys "$keys" --backend cpu
  expect 0 'No card can be used' cuzk keys generate winning 2KiB --keys "$keys"
  [[ $(find "$keys" -type f | wc -l) == 4 ]] || fail "two keys are four files"
}

test_never_overwrites_a_key() {
  cp -r "$keys" copy
  expect 1 'already exists' cuzk keys generate window 2KiB --keys copy
  diff -r "$keys" copy
}

test_an_interrupted_key_leaves_nothing() {
  cuzk keys generate porep 2KiB --keys new &
  local maker=$! status=0
  eventually compgen -G 'new/*.partial-*'
  kill -TERM "$maker"
  wait "$maker" || status=$?
  ((status == 1)) || fail "it exited with $status"
  rmdir new
}

test_takes_up_a_prepared_key_that_comes_later() {
  mkdir fast
  echo 'srs.prepared_cache = "fast"' >> cuzk.toml
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  cuzk keys generate window 2KiB --keys "$keys" --prepared --prepared-dir fast
  touch -d '1 hour ago' fast/*
  await_log 'key wpost-2k loaded: .* prepared'
  expect 0 COMPLETED bench single --request request.pb
}

test_uses_a_prepared_key_only_while_it_is_sound() {
  expect 0 'prepared, checksum [0-9a-f]{64}' \
    cuzk keys generate window 2KiB --keys "$keys" --prepared --prepared-dir fast
  expect 1 'already exists' cuzk keys prepare window 2KiB --keys "$keys" --prepared-dir fast
  expect 1 'A PoSt gains nothing' cuzk keys prepare window 2KiB --keys "$keys" --prepared-dir fast
  echo 'srs.prepared_cache = "fast"' >> cuzk.toml
  cuzk-bench sample window 2KiB -o request.pb
  start_daemon
  expect 0 COMPLETED bench single --request request.pb
  await_log 'key wpost-2k loaded: .* prepared'
  kill "$daemon" && wait "$daemon"

  printf damage | dd of="$(echo fast/*.prepared)" bs=1 seek=5000 conv=notrunc status=none
  start_daemon
  expect 0 COMPLETED bench single --request request.pb
  await_log 'prepared is damaged: block 0 .* proving from the .params file alone'
}

test_proves_on_a_unix_socket() {
  start_daemon
  cuzk-bench sample winning 2KiB -o request.pb
  expect 0 'client +[0-9.]+ ms' bench single --request request.pb -o proof
  [[ $(stat -c %s proof) == 192 ]] || fail "a proof has 192 bytes"
  await_log 'job 1 completed: circuit=winning-2k total_ms=.* witness_ms=.* msm_h_ms='
  await_log '^CUZK_TIMING: gpu_tid=0 job=1 partition=0 ntt_msm_h_ms=[1-9]'
  sed -n 's/^TIMELINE,[0-9]*,\([A-Z_]*\),1,.*partition=0.*/\1/p' daemon.log | xargs > events
  expect 0 '^SYNTH_START SYNTH_END GPU_QUEUE GPU_PICKUP GPU_START GPU_END$' cat events
}

test_proves_on_tcp_with_fresh_blinding() {
  start_daemon --listen 127.0.0.1:0 --log-level debug
  address=http://$address
  cuzk-bench sample window 2KiB --registered-proof 5 --sectors 1 --partition 3 -o request.pb
  expect 0 COMPLETED bench single --request request.pb -o first
  expect 0 COMPLETED bench single --request request.pb -o second
  expect 1 differ cmp first second
  await_log 'job 2: partition=0 quotient_ms='
}

test_bad_input_fails_and_the_daemon_goes_on() {
  start_daemon
  echo '{"SectorNum": 1, "SectorSize": 2048}' > c1.json
  expect 1 'FAILED: .*Phase1Out' bench single --type porep --c1 c1.json
  echo '["AAAA"]' > vanilla.json
  expect 1 'FAILED: .*vanilla_proofs\[0\]' bench single -t wpost --vanilla vanilla.json \
    --registered-proof 10
  await_log 'job 2 failed.*vanilla_proofs\[0\]'
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
}

test_the_client_evicts_a_key_and_cancels_a_job() {
  own_keys
  start_daemon
  expect 0 'window-2KiB loaded in' bench preload -c window-2KiB
  expect 0 'wpost-2k unloaded, which freed [1-9]' bench evict -c wpost-2k
  expect 0 'wpost-2k was not loaded' bench evict -c wpost-2k
  expect 1 'no unfinished job "nobody"' bench cancel nobody
  start_a_window_key_download
  cuzk-bench sample WindowPoSt 2k -o request.pb
  bench single --request - < request.pb > answer 2>&1 &
  local caller=$!
  eventually bench cancel sample-wpost-2k-1
  ! wait "$caller" || fail "the job was proved"
  expect 0 CANCELLED cat answer
  [[ $(cuzk-bench --version) == "$(cuzk --version)" ]] || fail "the programs' versions differ"
}

test_a_batch_shows_in_the_status_and_the_metrics() {
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 '^  ntt( +[0-9.]+ ms){3}$' bench batch --request request.pb -c 2 -j 2
  echo '["AAAA"]' > vanilla.json
  expect 1 '3 of 3 proofs failed' bench batch -t wpost --vanilla vanilla.json
  expect 0 '2 completed, 3 failed' bench status
  expect 0 '^key wpost-2k: .* HOT, held by 0 jobs' bench status
  expect 0 '^cuzk_proofs_completed\{proof_kind="window_post"\} 2$' bench metrics
}

test_takes_the_rust_daemons_settings() {
  printf '%s\n' 'pipeline.slot_size = 0' 'logging.level = "off"' 'logging.format = "json"' \
    '"a\"b" = 1' >> cuzk.toml
  RUST_LOG=cuzk_core=info,h2=off CUZK_DISABLE_PCE=1 start_daemon
  await_log 'pipeline.slot_size has no effect'
  await_log 'CUZK_DISABLE_PCE has no effect'
  await_log '^\{"time":"[^"]+","level":"info","message":"setting gpus.backend = cpu"\}$'
  expect 1 '^0$' grep -cvE '^\{.*"message":"([^"\\]|\\["\\])*"\}$' daemon.log
}

test_refuses_test_keys_by_default() {
  sed -i /allow_test_keys/d cuzk.toml
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  expect 1 'FAILED: .*\.vk is not the published key' bench single --request request.pb
}

test_preloads_what_it_can() {
  echo 'srs.preload = ["porep-32g", "wpost-2k"]' >> cuzk.toml
  start_daemon
  await_log 'cannot preload porep-32g: .*\.vk'
  expect 0 winning-2k grep -m 1 -E 'key .* loaded:|cannot preload' daemon.log
  expect 0 'already loaded' bench preload -c wpost-2k
  expect 0 'already loaded' bench preload --circuit-id winning-2k
}

test_starts_with_no_keys_and_finds_those_that_come() {
  sed -i "s|$keys|$folder/later|" cuzk.toml
  RUST_LOG=info/pattern start_daemon
  await_log 'warning there is no .params file in .*/later'
  await_log 'warning ignoring RUST_LOG'
  cp -r "$keys" copy && mv copy later
  await_log 'key winning-2k loaded'
  expect 0 'loaded in [0-9]+ ms' bench preload -c wpost-2k
}

test_a_damaged_key_fails_its_jobs_until_it_is_put_right() {
  cp -r "$keys" own
  sed -i "s|$keys|$folder/own|" cuzk.toml
  local stem
  stem=$(cuzk circuit window 2KiB | sed 's/.*"key_file":"\([^"]*\)".*/\1/')
  # The first point of H takes the second's place: it is on the curve, but wrong.
  local first=$(($(stat -c %s "own/${stem%.params}.vk") + 4))
  dd if="$keys/$stem" of="own/$stem" bs=1 skip="$first" seek=$((first + 96)) count=96 conv=notrunc
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  expect 1 "FAILED: .*the same sums in two tries: .*$stem" bench single --request request.pb
  cp "$keys/$stem" own
  expect 0 COMPLETED bench single --request request.pb
  expect 1 'wpost-2k .vk: WRONG' cuzk keys check --keys own
}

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

test_a_client_that_goes_away_cancels_its_job() {
  start_a_window_key_download
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  cuzk-bench --addr "$address" single --request request.pb &
  await_log 'job 1 accepted'
  kill $!
  await_log 'job 1 cancelled'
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

test_never_falls_back_to_the_cpu() {
  sed -i /gpus.backend/d cuzk.toml
  expect 1 'no card can be used' cuzk --config cuzk.toml
  expect 1 'no card can be used' cuzk keys generate window 2KiB --keys new --backend cuda
}

test_names_what_is_wrong_with_a_command() {
  expect 1 '--listen: "nowhere"' cuzk --config cuzk.toml --listen nowhere
  expect 1 'cannot open absent.toml' cuzk --config absent.toml
  echo 'gpus.memory_limit = "much"' >> cuzk.toml
  expect 1 'cuzk.toml:5: gpus.memory_limit' cuzk --config cuzk.toml
  expect 1 '2KiB, 8MiB' cuzk circuit porep 4KiB
  expect 2 'not a whole number' cuzk circuit porep 2KiB --rows=-1
  expect 2 'neither a number' cuzk-bench --addr "unix://$folder/none" single -t porep --miner-id abc
  expect 2 'excludes' cuzk-bench --addr "unix://$folder/none" single --request a --type porep
  expect 1 'sectors' cuzk-bench sample window 2KiB --sectors 3 -o request.pb
}

test_prints_a_circuit() {
  expect 0 '^\{.*\}$' cuzk circuit window 2KiB
  mv output whole
  expect 0 '^\{.*"rows":10[,}]' cuzk circuit window 2KiB --rows 010
  expect 1 differ cmp whole <(cuzk circuit winning 2KiB)
}

test_the_version_describes_the_build() {
  expect 0 '^commit: ([0-9a-f]{12}|unknown)$' cuzk --version
  expect 0 '^sources: [0-9a-f]{16}$' cuzk --version
  expect 0 '^compiler: [A-Za-z]+ [0-9]' cuzk --version
  expect 0 '^CUDA: (none|1[23]\..*architectures [0-9]+)' cuzk --version
}

test_an_edit_changes_the_hash_of_the_sources() {
  cp -r "$root"/{CMakeLists.txt,apps,cmake,src,third_party} .
  describe() {
    cmake -DROOT="$folder" -DTEMPLATE=apps/cuzk/version.cc.in -DOUTPUT="$1" -P cmake/Version.cmake
  }
  describe before
  echo >> src/base/base_test.cc
  describe after
  cmp before after
  echo >> src/base/error.h
  describe after
  expect 1 '^> .*sources: ' diff before after
}

test_needs_only_the_runtimes_and_openssl() {
  local program
  for program in cuzk cuzk-bench; do
    readelf --dynamic "$(command -v $program)" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' > needed
    expect 0 '^libc\.so' cat needed
    if grep -vE '^(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|ssl|crypto)\.so|ld-linux)' needed; then
      fail "$program needs more"
    fi
  done
}
