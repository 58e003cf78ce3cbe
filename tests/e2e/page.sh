# The live page, in a real browser. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

# open_page WIDTH
open_page() {
  needs chromium python3
  coproc browser { "$root/tests/e2e/browser" "http://$page/" "$1"; }
}

# in_page JAVASCRIPT: whether it evaluates to true. Its value is left in the file `value`.
in_page() {
  local value
  echo "${1//$'\n'/ }" >&"${browser[1]}"
  read -r value <&"${browser[0]}"
  echo "$value" > value
  [[ $value == true ]]
}

# page_shows SELECTOR PATTERN: the first such element's text comes to match.
page_shows() { eventually in_page "/$2/s.test(document.querySelector('$1')?.innerText)"; }

fits_the_width() {
  in_page "[...document.querySelectorAll('html, section')].every(one => one.scrollWidth <= one.clientWidth)" ||
    fail "something is wider than the window"
}

# click_on SELECTOR
click_on() { eventually in_page "(document.querySelector('$1').click(), true)"; }

close_page() {
  # Bash unsets both variables as soon as the browser has ended.
  local input=${browser[1]} process=$browser_PID
  exec {input}>&-
  wait "$process"
}

test_the_page_shows_proofs_and_lost_calls_and_a_callers_markup_as_text() {
  start_daemon_with_page
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  printf '\n\010<b>x</b>\020\003' > markup.pb
  expect 1 FAILED bench single --request markup.pb
  printf '\n\010<b>y</b>\020\011' > refused.pb
  expect 1 INVALID_ARGUMENT bench single --request refused.pb
  open_page 1200
  page_shows '#state.unready' '^ready, with 1 problem$'
  page_shows '#totals' '1 completed, 1 failed, 0 waiting, 1 refused, 0 abandoned'
  page_shows '#keys' 'wpost-2k, test key'
  page_shows '#circuits' 'wpost-2k\s+ready'
  page_shows '#memory' 'Host budget'
  page_shows '#failures' '<b>x<.b>'
  page_shows '#lost' 'Prove, refused.*<b>y<.b>.*proof_kind is 9'
  page_shows '#times' 'wpost-2k: lately [0-9.]+ m?s.*ago.sample-wpost-2k-1.[0-9]'
  in_page "document.querySelectorAll('.dot').length === 1 && !document.querySelector('b')"
  close_page
}

# A browser takes every name that ends in .localhost for loopback.
test_the_page_says_why_its_name_is_refused() {
  start_daemon_with_page
  page=other.localhost:${page##*:} open_page 1200
  page_shows '#silence:not([hidden])' 'other.localhost.*add its origin to daemon.status_origins'
  close_page
}

test_the_page_keeps_a_selection_fits_a_phone_and_turns_grey_without_the_daemon() {
  start_daemon_with_page
  printf '\n\100%064d\020\003' 1 > first.pb
  printf '\n\006second\020\003' > second.pb
  expect 1 FAILED bench single --request first.pb
  open_page 360
  page_shows '#failures' 0001
  fits_the_width
  in_page "getSelection().selectAllChildren(document.querySelector('#failures td:last-child'));
    (window.selected = getSelection().toString()).length > 10"
  expect 1 FAILED bench single --request second.pb
  page_shows '#failures' 'second.*0001'
  in_page 'getSelection().toString() === selected' || fail "the selection was lost"

  local is_grey="getComputedStyle(document.querySelector('.live section')).opacity < 1"
  # One slow answer also turns the page grey, until the next one comes.
  eventually in_page "!($is_grey)"
  kill -STOP "$daemon"
  page_shows '#silence:not([hidden])' 'does not answer.*[0-9] s old'
  eventually in_page "$is_grey"
  kill -CONT "$daemon"
  page_shows '#state' '^ready'
  eventually in_page "!($is_grey) && document.querySelector('#silence').hidden"
  close_page
}

test_the_page_keeps_a_selection_in_a_job_that_changes_its_state_and_its_row() {
  start_a_window_key_download
  start_daemon_with_page
  cuzk-bench sample window 2KiB -o window.pb
  printf '\n\003bad\020\003' > bad.pb
  open_page 1200
  expect 1 FAILED bench single --request bad.pb
  cuzk-bench -a "$address" batch --request window.pb -c 3 -j 3 &> /dev/null &
  page_shows '#jobs' '(waiting for its key.*){3}'
  # The last job to wait will be the first among those that have ended.
  in_page "getSelection().selectAllChildren(document.querySelector('#jobs tr:nth-child(4) td'));
    (window.selected = getSelection().toString()).length > 10"
  end_the_download
  page_shows '#jobs' 'completed.*completed.*completed'
  in_page 'getSelection().toString() === selected' || fail "the selection was lost"
  close_page
}

# One real proof is replaced by forty, an hour apart. The last ten came after a pause of some days,
# and took longer.
test_the_page_charts_the_proofs_from_before_a_restart() {
  needs sqlite3
  leave_one_proof_in_the_history
  local columns='number, request_id, proof_kind, circuit_id, outcome, had_company, conditions'
  sqlite3 state/history.db << EOF
    INSERT INTO jobs ($columns, ended, times_ms)
      SELECT $columns, ended - 3600 * (41 - value + iif(value <= 30, 80, 0)),
        json_object('total', 199000.0, 'work', iif(value <= 30, 101000.0, 148000.0))
      FROM jobs, generate_series(1, 40);
    DELETE FROM jobs WHERE id = (SELECT min(id) FROM jobs);
EOF
  start_daemon_with_history
  open_page 1200
  page_shows '#times' 'wpost-2k: lately 2 min 28 s, earlier 1 min 41 s.*5 days 0 h ago'
  page_shows '#problems' '148.00 s, was 101.00 s'
  expect 0 COMPLETED bench single --request request.pb
  eventually in_page "(window.dots = [...document.querySelectorAll('.dot')]).length === 41"
  in_page "dots.every((dot, i) => i === 0 || dot.offsetLeft > dots[i - 1].offsetLeft + 6) &&
    dots[30].offsetTop < dots[29].offsetTop && dots[29].offsetTop < dots[40].offsetTop" ||
    fail "the dots are not placed by their order and their time"
  click_on '#times a[href*=circuit]'
  eventually in_page "document.querySelectorAll('#past tr.opens').length === 25"
  click_on '#past nav a'
  page_shows '#past' 'There are no older ones'
  in_page "document.querySelectorAll('#past tr.opens').length === 16"
  close_page
}

# Writes a WindowPoSt of two sectors, and sets `second` to the number of the later one. The byte
# that it spoils in each is in a path.
write_a_post_with_two_faulty_sectors() {
  cuzk-bench sample window 2KiB -o faulty.pb
  second=$(cuzk-bench inspect faulty.pb | awk '$1 == "sector" { number = $2 } END { print number }')
  local size offset
  size=$(stat -c %s faulty.pb)
  for offset in $((size / 4)) $((3 * size / 4)); do
    printf '\001' | dd of=faulty.pb bs=1 seek=$offset conv=notrunc status=none
  done
}

test_an_operator_traces_a_sector_from_the_page_to_its_saved_request() {
  local second
  start_daemon_with_history
  await_history
  write_a_post_with_two_faulty_sectors
  expect 1 "^  in sector $second, " bench single --request faulty.pb
  await_log "job 1: in sector $second, "
  kill "$daemon" && wait "$daemon"

  start_daemon_with_history
  open_page 360
  page_shows '#failures' '2 faulty'
  page_shows '#problems' 'A PoSt has failed in the last hour'
  in_page "(document.querySelector('[name=sector]').value = ' $second') !== ''"
  click_on '#search button'
  page_shows '#past' "WindowPoSt.*failed.*sector $second is faulty: "
  fits_the_width
  click_on '#past tr.opens td:last-child'
  page_shows '#past' "Job 1.*Faulty sectors.*s-t0[0-9]+-$second.*single --request .*Stage times.*commit"
  fits_the_width
  in_page "document.querySelectorAll('pre')[1].innerText" || true
  close_page
  local command
  read -ra command < <(tr -d '"' < value)
  expect 1 "^sector +$second bagb.* FAULTY: " "${command[@]:1}"
}

test_the_header_leads_to_a_key_that_is_gone_and_to_a_failed_reload() {
  own_keys
  start_daemon_with_page
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  open_page 360
  page_shows '#state.ready' '^ready$'
  rm own/*-0170db1f*
  page_shows '#problems' 'The key of wpost-2k has been in use, but its files are gone'
  click_on '#problems a'
  eventually in_page "scrollY > 0 && document.querySelector('#circuits').getBoundingClientRect().top < innerHeight"
  echo 'synthesis.threads = 7' >> cuzk.toml
  kill -HUP "$daemon"
  page_shows '#problems' 'a restart to change synthesis.threads'
  echo '[' >> cuzk.toml
  kill -HUP "$daemon"
  page_shows '#problems' 'The latest reload changed nothing'
  page_shows '#state.unready' '^ready, with 3 problems$'
  close_page
}

test_the_page_shows_the_running_job_above_a_long_queue() {
  own_keys
  touch "$(echo own/*-0170db1f*.params).aria2"
  echo 'synthesis.threads = 1' >> cuzk.toml
  start_daemon_with_page
  for kind in window winning; do cuzk-bench sample $kind 2KiB -o $kind.pb; done
  cuzk-bench -a "$address" batch --request window.pb -c 50 -j 50 &> /dev/null &
  local crowd=$!
  open_page 1200
  page_shows '#jobs' '40 more waiting'
  cuzk-bench -a "$address" batch --request winning.pb -c 100 -j 2 &> /dev/null &
  page_shows '#jobs tr[data-key]' 'WinningPoSt.*running'
  eventually in_page "!!document.querySelector('.task[data-kind=winning-post]')"
  kill "$crowd"
  page_shows '#lost' 'Prove, abandoned.*WindowPoSt.*its caller left'
  close_page
}
