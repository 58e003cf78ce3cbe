# Making keys, and how the daemon finds them. `run` has the helpers and sets the variables.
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
  interrupt_once_there_is 'new/*.partial-*' cuzk keys generate porep 2KiB --keys new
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
  cp fast/*.prepared again && touch -d '30 minutes ago' again && mv again fast/*.prepared
  eventually has_lines 2 'key wpost-2k loaded: .* prepared' daemon.log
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
  own_keys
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
