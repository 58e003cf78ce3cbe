# Who may connect, and what the gRPC port says of itself. `run` has the helpers and sets the
# variables.
# shellcheck shell=bash disable=SC2154

test_lists_its_services_by_reflection() {
  needs curl
  start_daemon --listen 127.0.0.1:0
  call_raw grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo '\072\0' > answer
  expect 0 . grep -ao cuzk.v1.ProvingEngine answer
  expect 0 . grep -ao grpc.health.v1.Health answer
}

test_the_allow_list_guards_both_ports() {
  needs curl
  echo 'daemon.allow = ["127.0.0.2"]' >> cuzk.toml
  start_daemon_with_page --listen 127.0.0.1:0
  expect 1 UNAVAILABLE bench status
  await_log 'refused 127.0.0.1, which is not in daemon.allow'
  ! get /healthz || fail "the status port served a stranger"
  expect 0 '^ok$' get /healthz --interface 127.0.0.2
}

test_warns_when_anyone_may_connect() {
  start_daemon --listen 127.0.0.1:0
  expect 1 '^0$' grep -c 'anyone who can reach' daemon.log
  kill "$daemon" && wait "$daemon"
  start_daemon --listen 0.0.0.0:0
  await_log 'anyone who can reach 0.0.0.0:[0-9]+ can send work'
}
