# The history, kept requests and slowdowns. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

start_daemon_with_history() {
  grep -q state_dir cuzk.toml || echo 'daemon.state_dir = "state"' >> cuzk.toml
  start_daemon_with_page
}

# The history starts on a thread of its own. Until then, a failed job's line names no request file.
await_history() { eventually bench history; }

query_history() { get "/history?$1" | jq "$2"; }

# history_is QUERY FILTER: jq's filter comes true of what /history gives for the query. A job may
# reach the history after its answer, and the port gives an error instead of waiting for a slow disk.
history_is() { await_output 0 '^true$' query_history "$@"; }

both_ports_give_one_history() { cmp <(bench history --json) <(get /history); }

test_the_history_survives_a_kill_and_is_read_by_kind_outcome_sector_and_time() {
  needs curl jq
  start_daemon_with_history
  cuzk-bench sample window 2KiB -o window.pb
  expect 0 COMPLETED bench single --request window.pb
  echo '{}' > c1.json
  expect 1 FAILED bench single -t porep --c1 c1.json --miner-id 1234 --sector-num 77
  history_is '' '.jobs | length == 2'
  kill -KILL "$daemon"
  wait "$daemon" || true

  start_daemon_with_history
  history_is 'kind=window&since=1h' '.jobs | length == 1 and (.[0] |
    .request_id == "sample-wpost-2k-1" and .circuit_id == "wpost-2k" and .outcome == "completed" and
    .times_ms.quotient > 0 and .times_ms.work <= .times_ms.total and (.conditions |
    (.build | test("commit")) and (.card | test("^0: ")) and (.key | test("^test")) and
    has("key_tier") and .["gpus.backend"] == "cpu"))'
  history_is 'outcome=failed' '[.jobs[] | .miner, .sector] == [1234, 77]'
  history_is 'until=1h' '.jobs == []'
  expect 0 '^the filter "since": "yesterday" is neither' get '/history?since=yesterday'
  expect 0 'failed +f01234 +77 ' bench history --sector 77 --miner f01234
  expect 0 "request_file: $folder/state/failed/" bench history --outcome failed
  expect 0 'wpost-2k +completed .* s +sample-wpost-2k-1$' bench history --kind window --since 1d
  expect 0 '^No job in the history matches' bench history --sector 78
  expect 1 'INVALID_ARGUMENT: the filter "outcome"' bench history --outcome 'good&limit=1'
  eventually both_ports_give_one_history
}

test_a_failed_job_is_repeated_from_the_file_that_its_log_line_names() {
  own_keys
  local key file
  key=$(echo own/*-0170db1f*.params)
  mv "$key" aside
  start_daemon_with_history
  await_history
  cuzk-bench sample window 2KiB -o request.pb
  expect 1 FAILED bench single --request request.pb
  await_log 'job 1 failed: .*; request_id="sample-wpost-2k-1" miner=f0[0-9]+ request_file=/'
  file=$(sed -n 's/.* request_file=//p' daemon.log)
  eventually test -f "$file"
  expect 0 '^600$' stat -c %a "$file"
  expect 1 FAILED bench single --request "$file"
  expect 0 '^cuzk_proofs_failed_total 1$' bench metrics
  await_output 0 'failed .* repeat-of-sample-wpost-2k-1$' bench history
  [[ $(echo state/failed/*) == "state/failed/${file##*/}" ]] || fail "the request was saved twice"
  mv aside "$key"
  expect 0 COMPLETED bench single --request "$file" -o proof
  expect 0 '^proof +partition 0 verifies' cuzk-bench inspect "$file" --proof proof --keys own
  cuzk-bench sample window 2KiB --seed 2 -o other.pb
  expect 1 'DOES NOT VERIFY' cuzk-bench inspect other.pb --proof proof --keys own
}

test_jobs_that_a_stop_or_a_kill_ended_and_refused_calls_are_in_the_history() {
  needs curl jq
  start_a_window_key_download
  echo 'daemon.shutdown_grace = "1s"' >> cuzk.toml
  cuzk-bench sample window 2KiB -o request.pb
  for signal in TERM KILL; do
    start_daemon_with_history
    bench single --request request.pb &> /dev/null &
    history_is outcome=unfinished '.jobs | length == 1'
    await_log 'still downloading: its jobs wait'
    kill -$signal "$daemon"
    wait || true
  done
  start_daemon_with_history
  printf '\n\006\345\220\215\345\255\227\020\011' > refused.pb
  expect 1 INVALID_ARGUMENT bench single --request refused.pb
  # The client also asks for the status, and the stop may cut one of those calls short.
  history_is '' '.jobs | map(select(.method != "GetStatus")) |
    map(.outcome) == ["refused", "interrupted", "cancelled"] and
    .[0].request_id == "\u540d\u5b57" and (.[2] | (.error | test("shutdown_grace")) and .times_ms.key > 500)'
}

test_the_json_log_has_a_jobs_values_as_fields() {
  needs jq
  printf '%s\n' 'logging.format = "json"' 'daemon.state_dir = "state"' >> cuzk.toml
  start_daemon
  # shellcheck disable=SC2034
  address=unix://$folder/run/cuzk.sock
  await_history
  cuzk-bench sample winning 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  # A PoRep of miner 7 and sector 9 with no input, whose id holds a quote and a line break.
  printf '\n\003a"\n\020\001\240\001\011\250\001\007' > bad.pb
  expect 1 FAILED bench single --request bad.pb
  await_log 'job 2 failed'
  grep '^{' daemon.log > entries  # The other lines came from standard error.
  jq -es 'map(select(.outcome)) | (.[0] | .outcome == "completed" and .circuit_id == "winning-2k" and
      .sector != null and .witness_ms > 0 and .link_bytes == 0 and
      (.message | test("^job 1 completed: .*total_ms=.* link_bytes=0$"))) and
    (.[1] | .job == 2 and .request_id == "a\"\\x0a" and .miner == 7 and .sector == 9 and
      (.error | test("vanilla_proof")) and (.request_file | test("^/.*/state/failed/")))' entries
}

test_proves_without_a_usable_state_folder_and_says_that_it_keeps_no_history() {
  needs curl
  cuzk-bench sample window 2KiB -o request.pb
  start_daemon_with_page
  await_log 'no history is kept: daemon.state_dir is not set'
  expect 0 '^HTTP/1.1 404' get /history --include
  expect 1 'keeps no history: daemon.state_dir is not set' bench history
  kill "$daemon" && wait "$daemon"

  touch state
  start_daemon_with_history
  await_log 'warning no history is kept: daemon.state_dir: cannot create state'
  expect 0 COMPLETED bench single --request request.pb
  expect 0 '^cuzk_history_kept 0$' get /metrics
}

test_proves_while_the_historys_files_cannot_grow() {
  needs curl prlimit
  start_daemon_with_history
  cuzk-bench sample window 2KiB -o request.pb
  await_output 0 '"jobs"' get /history
  # The log is far smaller than this, and the history's journal is larger already.
  prlimit --pid "$daemon" --fsize=16384:
  expect 0 COMPLETED bench single --request request.pb
  await_log 'warning no history is kept: state/history.db'
  expect 0 '^ok$' get /healthz
  prlimit --pid "$daemon" --fsize=unlimited:
  expect 0 COMPLETED bench single --request request.pb
  await_log 'the history is kept again'
  expect 0 '^cuzk_history_jobs_lost_total 1$' get /metrics
}

leave_one_proof_in_the_history() {
  start_daemon_with_history
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  await_output 0 'wpost-2k +completed' bench history
  kill "$daemon" && wait "$daemon"
}

# One real proof is copied in the file: thirty times as it was, and then ten times with another
# build whose witness takes as long again as the whole proof did.
test_a_slowdown_shows_in_the_log_the_metrics_and_the_page() {
  needs curl sqlite3
  leave_one_proof_in_the_history
  local columns='ended, number, request_id, proof_kind, circuit_id, outcome, had_company'
  sqlite3 state/history.db << EOF
    INSERT INTO conditions SELECT 99, json_set(json, '$.build', '<b>next</b>')
      FROM conditions WHERE id = (SELECT conditions FROM jobs);
    INSERT INTO jobs ($columns, conditions, times_ms) SELECT $columns, iif(value <= 30, conditions, 99),
      iif(value <= 30, times_ms, json_set(times_ms, '$.work', 2 * (times_ms ->> 'work'),
                                          '$.witness', times_ms ->> 'work'))
      FROM jobs, generate_series(1, 40);
EOF
  start_daemon_with_history
  await_log 'proofs of wpost-2k had become 100% slower .*; the stage witness grew most; build changed'
  expect 0 '^cuzk_proof_slowdown_ratio\{circuit_id="wpost-2k",stage="witness"\} (1|0.99)' get /metrics
  open_page 1200
  page_shows '#problems' 'Proofs of wpost-2k are 100% slower.*witness.* to <b>next<.b>'
  close_page
}
