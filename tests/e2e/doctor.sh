# What `cuzk doctor` finds. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_the_doctor_says_why_it_finds_no_keys() {
  own_keys
  rm own/*.params
  FIL_PROOFS_PARAMETER_CACHE=$keys start_daemon
  await_log "there are keys in $keys, .* set srs.param_cache = "
  FIL_PROOFS_PARAMETER_CACHE=$keys expect 1 "FIX .*there are keys in $keys, " cuzk doctor -c cuzk.toml
  for key in "$keys"/*.params; do ln -s "$folder/volume/${key##*/}" own; done
  expect 1 "FIX .*winning-2k: .* is a link to $folder/volume/" cuzk doctor -c cuzk.toml
  rm -r own
  ln -s "$folder/volume" own
  expect 1 "FIX .*srs.param_cache: .*own is a link to $folder/volume" cuzk doctor -c cuzk.toml
  # Root may read every folder.
  ((EUID != 0)) || return 0
  mkdir -m 0 volume
  expect 1 "FIX .*Permission denied for the user $(id -un)" cuzk doctor -c cuzk.toml
  rmdir volume
}

test_the_doctor_proves_beside_a_live_daemon() {
  start_daemon
  expect 0 'ok +wpost-2k on device 0: proved and verified' cuzk doctor --config cuzk.toml --prove
  mv output report
  expect 0 'winning-2k: alone on device 0, .* MiB will be resident' cat report
  expect 0 '0 completed, 0 failed' bench status
}

test_the_doctor_checks_the_state_folder_and_can_leave_the_cards_alone() {
  expect 0 'note .*no device was started' cuzk doctor -c cuzk.toml --no-card
  ! grep 'device 0' output || fail "it started a device"
  ln -s absent link
  for place in cuzk.toml/state link/state /proc/cuzk; do
    { cat cuzk.toml && echo "daemon.state_dir = \"$place\""; } > bad.toml
    expect 1 'FIX +daemon.state_dir: ' cuzk doctor -c bad.toml --no-card
  done
  echo 'daemon.state_dir = "new/state"' >> cuzk.toml
  expect 0 'the history is kept in new/state' cuzk doctor -c cuzk.toml --no-card
}

test_the_doctor_does_not_pass_a_key_that_it_could_not_try() {
  own_keys
  for key in own/*.params; do touch "$key.aria2"; done
  sed -i '/daemon.listen/d' cuzk.toml
  printf 'daemon.%s\n' 'listen = "0.0.0.0:9820"' 'status_listen = "0.0.0.0:9821"' >> cuzk.toml
  expect 1 'FIX .*winning-2k: it is still downloading' cuzk doctor -c cuzk.toml --prove
  expect 0 'note .*there is no porep key' cuzk doctor -c cuzk.toml
  expect 0 'note .*anyone who can reach it can send work' cuzk doctor -c cuzk.toml
  expect 0 'note .*anyone who can reach 0.0.0.0:9821 can read the status' cuzk doctor -c cuzk.toml
  for host in 127.0.0.2 '[::1]' localhost; do
    sed "s/0.0.0.0/$host/" cuzk.toml > local.toml
    cuzk doctor -c local.toml > report
    ! grep 'anyone who can reach' report || fail "$host is local"
  done
}

test_the_doctor_says_what_to_fix() {
  own_keys
  truncate -s 5000 own/*-0170db1f*.params
  touch -d '1 hour ago' own/*
  sed -i /gpus.backend/d cuzk.toml
  printf '%s\n' 'srs.preload = ["porep-32g"]' 'srs.prelaod = 1' >> cuzk.toml
  printf '%s\n' 'gpus.backend = "cpu"' 'memory.total_budget = "1MiB"' > small.toml
  sed "s|/run/cuzk.sock|/cuzk.toml/cuzk.sock|" cuzk.toml >> small.toml
  expect 1 'FIX .*winning-2k: .* memory.total_budget leaves its kind 1.0 MiB' cuzk doctor -c small.toml
  expect 1 'FIX .*cuzk.toml is not a folder' cuzk doctor -c small.toml
  expect 1 '4 things need fixing' cuzk doctor -c cuzk.toml
  mv output report
  for line in 'FIX .*no card can be used' 'FIX .*wpost-2k: .*params has 5000 bytes' \
    'FIX .*porep-32g, whose key is not there' 'FIX .*the nearest is srs.preload'; do
    expect 0 "$line" cat report
  done
}
