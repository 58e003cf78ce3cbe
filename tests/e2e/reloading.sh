# Reading the settings again after a hangup. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

test_a_hangup_reloads_the_settings_and_a_bad_file_changes_nothing() {
  needs curl
  echo 'daemon.allow = ["127.0.0.2"]' >> cuzk.toml
  start_daemon_with_page --listen 127.0.0.1:0
  sed -i s/127.0.0.2/127.0.0.1/ cuzk.toml
  echo 'logging.level = "loud"' >> cuzk.toml
  kill -HUP "$daemon"
  await_log 'error the reload changed nothing: cuzk.toml:7: logging.level'
  expect 1 UNAVAILABLE bench status

  sed -i s/loud/debug/ cuzk.toml
  echo 'synthesis.threads = 1' >> cuzk.toml
  kill -HUP "$daemon"
  await_log 'reloaded cuzk.toml$'
  await_log 'changed daemon.allow from \[127.0.0.2\] to \[127.0.0.1\]'
  expect 0 '^1$' grep -c 'takes a restart' daemon.log
  await_log 'warning it takes a restart to change synthesis.threads from 0 to 1'
  expect 0 '^ok$' get /healthz
  ! get /healthz --interface 127.0.0.2 || fail "the status port served a peer that was removed"
  cuzk-bench sample window 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb --record record
  await_log 'debug job 1: partition=0'
  expect 0 '"logging.level": "debug"' cat record
}

test_a_hangup_loses_no_job() {
  start_a_window_key_download
  start_daemon
  cuzk-bench sample window 2KiB -o request.pb
  bench single --request request.pb &
  local client=$!
  await_log 'job 1 accepted'
  kill -HUP "$daemon"
  await_log 'reloaded'
  end_the_download
  wait "$client" || fail "the job was lost"
  kill -TERM "$daemon"
  wait "$daemon" || fail "it exited with $?"
}

# Prints the size of the answer to a health check, made with the certificates in a folder.
check_health_as() {
  printf '\0\0\0\0\0' |
    curl --silent --noproxy '*' --max-time 30 --http2 --data-binary @- --cacert "$1/ca.pem" \
      --cert "$1/client.pem" -H 'content-type: application/grpc' --connect-to "::$address" \
      https://cuzk/grpc.health.v1.Health/Check | wc -c
}

test_a_hangup_takes_up_new_certificates_unless_they_are_damaged() {
  needs curl openssl
  for name in old new; do "$root/deploy/make-certificates" $name 2> /dev/null; done
  cp -r old live
  printf 'daemon.tls_%s\n' 'cert = "live/server.pem"' 'key = "live/server.pem"' \
    'client_ca = "live/ca.pem"' >> cuzk.toml
  start_daemon --listen 127.0.0.1:0
  cp new/ca.pem live && head -c 100 new/server.pem > live/server.pem
  kill -HUP "$daemon"
  await_log 'the reload changed nothing: daemon.tls_key: live/server.pem does not hold'
  expect 0 '^7$' check_health_as old
  cp new/server.pem live
  kill -HUP "$daemon"
  await_log 'reloaded cuzk.toml and the TLS files'
  expect 0 '^7$' check_health_as new
  ! check_health_as old || fail "the old certificates still work"
}

test_a_hangup_changes_the_wanted_keys_and_the_queue_limit() {
  needs curl
  start_daemon_with_page
  cp cuzk.toml first.toml
  reload_with() {
    printf '%s\n' "$@" | cat first.toml - > cuzk.toml
    kill -HUP "$daemon"
  }
  reload_with 'srs.require = ["wpost-8m"]'
  await_output 0 'the required key wpost-8m is absent' get /healthz
  reload_with 'srs.preload = ["wpost-8m", "wpost-2k"]'
  await_output 0 'a key cannot be preloaded' get /healthz
  await_log 'key wpost-2k loaded'
  reload_with 'daemon.queue_limit = 1'
  await_output 0 '^ok$' get /healthz
  cuzk-bench sample window 2KiB -o request.pb
  expect 1 'which is daemon.queue_limit' bench batch --request request.pb -c 8 -j 8
  ! grep 'takes a restart' daemon.log || fail "a change waits for a restart"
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
