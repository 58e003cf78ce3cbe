# The files of deploy/, with the real tools. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

# The example settings, with nothing changed but what would touch this machine.
test_the_example_settings_start_the_daemon() {
  sed "s|/run/curio|$folder|; s|/var/lib|$folder|; s|:9821|:0|; s|/var/tmp/.*\"|$keys\"|" \
    "$root/deploy/cuzk.toml" > cuzk.toml
  echo 'backend = "cpu"' >> cuzk.toml
  start_daemon
  expect 1 '^0$' grep -cE 'unknown key|no effect' daemon.log
}

# Holds a socket as systemd would, and starts a daemon each time that one exits. The running daemon's
# process id is in the file `pid`. A failure ends this, except once for each `touch may-crash`.
start_under_socket_activation() {
  needs systemd-socket-activate
  # shellcheck disable=SC2016
  systemd-socket-activate --listen "$folder/kept.sock" --setenv PATH bash -c \
    'while (echo $BASHPID > pid && LISTEN_PID=$BASHPID exec cuzk --config cuzk.toml) ||
       rm may-crash 2> /dev/null; do :; done' > daemon.log 2>&1 &
  await_socket kept.sock
  address=unix://$folder/kept.sock
}

test_a_restart_under_socket_activation_fails_no_call() {
  start_under_socket_activation
  cuzk-bench sample window 2KiB -o request.pb
  # The calls go on until the third daemon has had one, however soon a batch ends.
  (until has_lines 3 'job 1 accepted' daemon.log; do
    bench batch --request request.pb -c 16 -j 2 > answers || exit
  done) &
  local client=$! round
  for round in 1 2; do
    eventually has_lines "$round" 'job 2 accepted' daemon.log
    kill "$(< pid)"
  done
  wait "$client" || fail "a call failed: $(< answers)"
  expect 0 '^3$' grep -c 'listening on .* (from systemd)' daemon.log
  await_log "warning daemon.listen is .*, but systemd's socket replaces it"
}

test_a_tunnel_with_mutual_tls_admits_only_its_own_client() {
  needs haproxy openssl
  for name in ours theirs; do "$root/deploy/make-certificates" $name 2> /dev/null; done
  printf 'daemon.tls_%s\n' 'cert = "ours/server.pem"' 'key = "ours/ca.pem"' \
    'client_ca = "ours/ca.pem"' >> cuzk.toml
  expect 1 'daemon.tls_key: ours/ca.pem does not hold' cuzk --config cuzk.toml
  sed -i '/tls_key/s/ca.pem/client.pem/' cuzk.toml
  expect 1 'daemon.tls_key is not the key of daemon.tls_cert' cuzk --config cuzk.toml
  sed -i '/tls_key/s/client.pem/server.pem/' cuzk.toml
  start_daemon --listen 127.0.0.1:0
  expect 1 UNAVAILABLE bench status
  cuzk-bench sample window 2KiB -o request.pb
  local client
  for client in ours theirs none; do
    sed "s|/run/curio/cuzk|$folder/$client|; s|192.0.2.1:9820|$address|; s|/etc/cuzk/ca|ours/ca|
      s|/etc/cuzk/client|$client/client|; s|crt none.*||" "$root/deploy/tunnel.cfg" > $client.cfg
    haproxy -db -f $client.cfg &
    await_socket $client.sock
  done
  expect 0 COMPLETED cuzk-bench -a "unix://$folder/ours.sock" single --request request.pb
  for client in theirs none; do expect 1 UNAVAILABLE cuzk-bench -a "unix://$folder/$client.sock" status; done
}

# Three daemons, whose logs are one.log and so on, behind deploy/haproxy.cfg at `address`.
start_fleet() {
  needs haproxy
  echo 'daemon.shutdown_delay = "4s"' >> cuzk.toml
  sed "s|bind 127.0.0.1:9820|bind unix@$folder/front.sock|" "$root/deploy/haproxy.cfg" > haproxy.cfg
  # Otherwise a daemon that gets no CPU for some seconds counts as down.
  sed -i 's/timeout check .*/timeout check 1m/' haproxy.cfg
  # cuzk-bench asks for a job's progress, and that call would make an idle daemon look busy.
  sed -i '/default_backend/i http-request deny if { path_end /GetStatus }' haproxy.cfg
  declare -gA fleet
  local name
  for name in one two three; do
    start_daemon_with_page --listen 127.0.0.1:0
    fleet[$name]=$daemon
    mv daemon.log $name.log
    sed -i "s|server $name .*|server $name $address port ${page#*:}|" haproxy.cfg
  done
  haproxy -db -f haproxy.cfg > daemon.log 2>&1 &
  await_socket front.sock
  address=unix://$folder/front.sock
  cuzk-bench sample window 2KiB -o request.pb
  # As large as a real PoRep: 52 MiB in field 10, which a PoSt does not read.
  { cat request.pb && printf '\122\200\200\200\032' && head -c 52M /dev/zero; } > large.pb
}

test_haproxy_spreads_work_and_a_drained_daemon_loses_none() {
  start_fleet
  expect 0 'A proof every' bench batch --request large.pb -c 3 -j 3
  for name in one two three; do eventually grep -q ' completed: ' $name.log; done
  bench batch --request request.pb -c 18 -j 3 > answers &
  local client=$!
  eventually has_lines 2 accepted two.log
  kill "${fleet[two]}"
  wait "${fleet[two]}" || fail "it exited with $?"
  wait "$client" || fail "a call failed: $(< answers)"
}

test_haproxy_gives_every_caller_a_proof_after_a_daemon_is_killed() {
  start_fleet
  local callers=() caller
  for caller in 1 2 3 4 5 6; do
    (for _ in 1 2 3; do bench single --request large.pb -o "proof$caller" && break; done) &
    callers+=($!)
  done
  eventually grep -q GPU_START two.log
  kill -KILL "${fleet[two]}"
  for caller in "${callers[@]}"; do wait "$caller" || fail "a caller failed three times"; done
  [[ $(cat proof? | wc -c) == $((6 * 192)) ]] || fail "a proof is missing"
}

test_haproxy_itself_resends_a_winning_post_whose_daemon_is_killed() {
  start_fleet
  cuzk-bench sample winning 2KiB -o winning.pb
  # As large as one of 64 GiB.
  { printf '\122\200\200\010' && head -c 128K /dev/zero; } >> winning.pb
  bench single --request winning.pb &
  local client=$!
  eventually grep -q GPU_START one.log two.log three.log
  kill -KILL "${fleet[$(grep -l GPU_START one.log two.log three.log | cut -d. -f1)]}"
  wait "$client" || fail "the call failed"
}

test_haproxy_holds_a_call_that_lasts_minutes() {
  start_a_window_key_download
  start_fleet
  bench single --request large.pb &
  local client=$!
  # A marker that has not changed for a minute would be taken for a forgotten one.
  for _ in {1..25}; do
    sleep 5
    touch own/*.aria2
  done
  kill -0 "$client" || fail "the call ended early"
  end_the_download
  wait "$client" || fail "the call failed"
}
