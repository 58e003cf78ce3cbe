# What a newcomer runs before there is a daemon. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_the_benchmark_uses_the_keys_that_are_there() {
  expect 0 '^\| wpost-2k +\|( [0-9.]+ s +\|){3} [1-9][0-9]* +\| test ' \
    cuzk benchmark 2k WindowPoSt window --config cuzk.toml --runs 2
  grep -q '^- device 0: CPU' output || fail "the report does not name the device"
  [[ $(grep -c wpost-2k output) == 2 ]] || fail "it made a key, or timed one kind twice"
}

test_the_benchmark_takes_settings_before_its_name_and_warns_of_their_mistakes() {
  printf '%s\n' 'gpus.reserve = "8"' 'gpus.tunning = "off"' >> cuzk.toml
  expect 0 "with the key in $keys" cuzk --config cuzk.toml benchmark window 2KiB --runs 1
  grep -q '^cuzk.toml: .*gpus.tunning' output || fail "the misspelt setting was not named"
  grep -q '^cuzk.toml: .*gpus.reserve' output || fail "the size without a unit was not named"
}

test_the_benchmark_makes_a_missing_key_and_keeps_it_only_on_request() {
  mkdir empty scratch
  local command=(cuzk benchmark 2KiB window --config cuzk.toml --keys empty --runs 1)
  TMPDIR=$folder/scratch expect 0 'a test key in .*/scratch/' "${command[@]}"
  rmdir scratch
  expect 0 'Making an INSECURE' "${command[@]}" --test-keys kept
  expect 0 '^\| wpost-2k' "${command[@]}" --test-keys kept
  ! grep -q 'Making an INSECURE' output || fail "it made the kept key again"
  rmdir empty
}

test_the_benchmark_names_a_kind_that_fails_and_times_the_others() {
  cp -r "$keys" damaged
  local key
  key=$(find damaged -name '*.params' -size +20M)
  echo '<html>Not found</html>' > "$key"
  touch -d '1 hour ago' damaged/*
  expect 1 '^winning-2k failed: .*\.params' \
    cuzk benchmark 2KiB winning window --config cuzk.toml --keys damaged --runs 1
  grep -qE '^\| wpost-2k +\| [0-9]' output || fail "the sound key was not timed"
  expect 1 'no card can be used.*--backend cpu' cuzk benchmark porep --config cuzk.toml --backend cuda
}

test_an_interrupted_benchmark_leaves_no_key() {
  mkdir empty scratch
  TMPDIR=$folder/scratch cuzk benchmark 2KiB porep --config cuzk.toml --keys empty &
  local benchmark=$! status=0
  eventually compgen -G 'scratch/*/*.partial-*'
  kill -TERM "$benchmark"
  wait "$benchmark" || status=$?
  ((status == 1)) || fail "it exited with $status"
  rmdir scratch
}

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

test_the_settings_may_come_from_a_pipe_but_not_compressed() {
  expect 0 "listen on unix://$folder/run" cuzk doctor --config - < <(cat cuzk.toml)
  gzip --keep cuzk.toml
  expect 1 'cuzk.toml.gz is not TOML .uncompressed.* starts with ".x1f.x8b' cuzk doctor --config cuzk.toml.gz
  cuzk --config <(cat cuzk.toml) > daemon.log 2>&1 &
  await_log 'cuzk-daemon ready on '
  kill -HUP $!
  await_log 'the reload changed nothing: .* not a regular file'
}
