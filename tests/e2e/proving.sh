# Proofs and the other calls, through `cuzk-bench`. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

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

test_a_client_that_goes_away_cancels_its_job() {
  start_a_window_key_download
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  cuzk-bench --addr "$address" single --request request.pb &
  await_log 'job 1 accepted'
  kill $!
  await_log 'job 1 cancelled'
}
