# The programs' flags, settings and builds. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_takes_the_rust_daemons_settings() {
  printf '%s\n' 'pipeline.slot_size = 0' 'logging.level = "off"' 'logging.format = "json"' \
    '"a\"b" = 1' >> cuzk.toml
  RUST_LOG=cuzk_core=info,h2=off CUZK_DISABLE_PCE=1 start_daemon
  await_log 'pipeline.slot_size has no effect'
  await_log 'CUZK_DISABLE_PCE has no effect'
  await_log '^\{"time":"[^"]+","level":"info","message":"setting gpus.backend = cpu"\}$'
  expect 1 '^0$' grep -cvE '^\{.*"message":"([^"\\]|\\["\\])*"\}$' daemon.log
}

test_needs_a_card_without_the_fallback() {
  sed -i 's/^gpus.backend.*/gpus.cpu_fallback = false/' cuzk.toml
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
