# `cuzk benchmark`, which needs no daemon. `run` has the helpers and sets the variables.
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
  TMPDIR=$folder/scratch interrupt_once_there_is 'scratch/*/*.partial-*' \
    cuzk benchmark 2KiB porep --config cuzk.toml --keys empty
  rmdir scratch
}
