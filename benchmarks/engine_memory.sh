# The cases of benchmarks/engine in which the card or the host has little memory, or another program
# takes it. That script has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

# start_capped LIMIT [SETTING...]: starts a daemon as on a small card in a small host.
start_capped() {
  start "gpus.memory_limit = '$1'" "memory.total_budget = '16GiB'" "gpus.reserve = '0'" \
    "gpus.idle_release = '10s'" "${@:2}"
}

# hog_card MIB SECONDS: another program takes all but MIB of the card's free memory. It sets `hog`.
hog_card() {
  local free
  free=$(nvidia-smi --id=0 --query-gpu=memory.free --format=csv,noheader,nounits)
  "$bin/cuzk-card-hog" $((free - $1)) 1 "$2" &
  hog=$!
  sleep 2
}

# For five seconds, another program leaves too little card memory for the daemon's CUDA context.
case_full-card() {
  need winning
  hog_card 800 5
  start
  wait "$hog"
  grep -q 'is full' "$work/log" || die "the card was not full"
  report_proof winning
  finish
}

# capped KIND LIMIT [SETTING...]: proves twice under a limit on the card's memory, and then once more
# with a WinningPoSt in the middle.
capped() {
  need "$1" winning
  echo "-- gpus.memory_limit = ${*:2}"
  start_capped "${@:2}"
  preload "$1"
  report_proof "$1"
  report_proof "$1"
  last_stages
  a_second_apart "$1" winning
  finish
}

case_capped-porep() { for limit in 16GiB 7GiB; do capped porep $limit; done; }
case_capped-snap() { for limit in 16GiB 7GiB; do capped snap $limit; done; }
case_capped-window() { for limit in 16GiB 7GiB; do capped window $limit; done; }
case_capped-published() { for kind in porep snap; do prepared_dir='' capped $kind 7GiB; done; }
case_slow-link() { capped porep 16GiB "gpus.link_limit = '12GB/s'"; }

# Shows what an idle daemon gives back and what its next proof loses. Then another program takes
# nearly all that is free for six seconds, and a proof has to wait for it.
case_shared-card() {
  need porep winning
  # A WindowPoSt key in the folder would make the daemon keep room for it.
  keys=$(folder_with_keys porep winning) start_capped 16GiB
  preload porep
  report_proof porep
  report_proof porep
  last_stages
  sleep 15
  echo "15 s later, in use on the card: $(card_mib) MiB"
  report_proof porep
  sleep 13
  hog_card 1500 6
  echo "beside the other program:"
  a_second_apart porep winning
  wait "$hog"
  grep -q 'is full' "$work/log" || die "the proof did not have to wait"
  finish
}

# Proves while the key is constantly dropped from the page cache, as on a host too small to hold it.
case_from-disk() {
  need porep
  local files=("$(file_of_porep "$keys" params)" "$(file_of_porep "$prepared_dir" prepared)")
  start_capped 16GiB
  preload porep
  (while uncache "${files[@]}"; do sleep 0.2; done) &
  local emptier=$!
  sleep 3
  report_proof porep
  kill "$emptier"
  finish
}

# Loads two keys that together would fill the card, while another program keeps asking for memory.
case_reserve() {
  need window porep
  start
  "$bin/cuzk-card-hog" 8192 25 0.7 &
  hog=$!
  preload window
  preload porep
  report_proof window
  report_proof porep
  wait "$hog"
  finish
}

# A PoSt's key must not wait for a sealing key that is still loading.
case_cold-pair() {
  need snap window winning
  start_capped 7GiB
  a_second_apart snap window
  finish
  ! grep -q 'wpost.* waits for memory' "$work/log" || die "the WindowPoSt's key had to wait"
}

case_interleaved() {
  local kinds=(porep snap window winning) kind
  need "${kinds[@]}"
  start_capped 16GiB
  for kind in "${kinds[@]}"; do preload "$kind"; done
  a_second_apart "${kinds[@]}"
  sed -n 's/.* circuit=wpost.* queue_ms=\([0-9.]*\).*/the WindowPoSt waited \1 ms for the card/p' "$work/log"
  finish
}
