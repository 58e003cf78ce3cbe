# These test the daemon's Lotus port. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_the_lotus_port_obeys_the_allow_list_and_counts_what_it_refuses() {
  needs curl
  echo 'daemon.allow = ["127.0.0.2"]' >> cuzk.toml
  start_daemon_with_every_metric
  local post=(curl --silent --noproxy '*' --max-time 30 --data '{}')
  post+=("http://$(sed -n 's/.*Lotus worker on //p' daemon.log)/")
  ! "${post[@]}" || fail "the Lotus port served a stranger"
  expect 0 'names no worker' "${post[@]}" --interface 127.0.0.2
  expect 0 '^cuzk_calls_lost_total\{outcome="refused"\} 1$' get /metrics --interface 127.0.0.2
}

test_a_lotus_worker_does_not_start_without_a_usable_state_dir() {
  start_daemon_with_every_metric
  kill "$daemon" && wait "$daemon"
  rm -r state && touch state
  expect 1 'daemon.state_dir: cannot create state' timeout 60 cuzk --config cuzk.toml
}
