# What `cuzk-bench` records, compares and writes. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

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

test_no_command_writes_over_its_input() {
  local comm_r
  read -r comm_r _ < <(cuzk-bench sample-sector window 2KiB sector)
  cuzk-bench sample window 2KiB -o request.pb
  cksum request.pb sector/sealed sector/cache/* > before
  local make=(cuzk-bench gen-vanilla window --comm-r "$comm_r" --sealed sector/sealed --cache sector/cache)
  for file in sector/sealed sector/cache/p_aux; do
    expect 1 'would overwrite the input' "${make[@]}" -o $file
  done
  for flag in -o --record --trace; do
    expect 1 'would overwrite the input' cuzk-bench -a "unix://$folder/none" single --request request.pb $flag ./request.pb
  done
  cksum request.pb sector/sealed sector/cache/* | cmp - before
  expect 0 'registered-proof 10 ' "${make[@]}"
}
