# `cuzk keys fetch`, against servers on loopback. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

# A test key has the published name and length but another digest, so each fetch ends at the .vk.
test_keys_fetch_asks_a_mirror_by_name_and_a_gateway_by_cid_for_the_chosen_kinds() {
  needs curl python3
  mkdir -p served/ipfs
  cp "$keys"/*.vk served
  echo '<html>Sign in</html>' > served/ipfs/QmSTCXF2ipGA3f6muVo6kHc2URSx6PzZxGUqu7uykaH5KU
  python3 -u -m http.server --bind 127.0.0.1 --directory served 0 > server.log 2>&1 &
  eventually grep -q ' port [0-9]' server.log
  local url
  url=http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\).*/\1/p' server.log)
  export no_proxy='*'
  expect 1 '2 of 2 keys are not in place' cuzk keys fetch 2KiB window WinningPoSt window \
    --keys fetched --gateway "$url/ipfs" --mirror "$url"
  has_lines 2 '^(wpost|winning)-2k: FAILED: .*its digest is' output || fail "a .vk did not arrive"
  expect 1 '^winning-2k: FAILED: .*<html>Sign in' \
    cuzk keys fetch 2KiB winning --keys fetched --gateway "$url/ipfs"
  [[ $(grep -c '"GET ' server.log) == 3 ]] || fail "it asked for other files too"
  rmdir fetched
}

test_an_interrupted_fetch_leaves_nothing_to_wait_for() {
  needs curl
  # A daemon that is frozen takes a connection and never answers.
  start_daemon_with_page
  kill -STOP "$daemon"
  no_proxy='*' interrupt_once_there_is 'fetched/*.fetching' \
    cuzk keys fetch 2KiB window --keys fetched --mirror "http://user:secret@$page" > said 2>&1
  expect 0 interrupted cat said
  ! grep secret said || fail "the password was printed"
  [[ -z $(ls fetched) ]] || fail "it left $(ls fetched)"
}
