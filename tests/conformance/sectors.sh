# The checks vanilla-* and trees-*. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2034,SC2154

# cid PREFIX COMMITMENT, both in hex.
cid() {
  printf b
  basenc --base16 --decode <<< "${1^^}${2^^}" | base32 --wrap 0 | tr -d = | tr '[:upper:]' '[:lower:]'
}

# The official library and `gen-vanilla` read the same files, and must write the same bytes.
check_vanilla() {
  local kind=$1 size=$2 option options=() settings=() flags
  local sectors=$work/sectors replica_cid=0182e20381e80220 data_cid=0181e203922020
  local -A fact
  for option in "${@:3}"; do
    case $option in
      discard=*) settings+=("FIL_PROOFS_ROWS_TO_DISCARD=${option#*=}") ;;
      *) options+=("$option") ;;
    esac
  done
  [[ $kind != window ]] || options+=(--sectors 1)
  rm -rf "$sectors"
  env "${settings[@]}" "$reference" request "$kind" "$size" --seed 1 "${options[@]}" \
    --keep "$sectors" -o "$work/request.pb" || return
  read_facts "$sectors"
  if [[ $kind == snap ]]; then
    echo "r:$(cid $replica_cid "${fact[comm_r_old]}")" > "$sectors/old"
    echo "d:$(cid $data_cid "${fact[comm_d_new]}") r:$(cid $replica_cid "${fact[comm_r_new]}")" \
      > "$sectors/new"
    flags=(snap-prove --orig-commdr "$sectors/old" --update-commdr "$sectors/new"
      --sector-key "$sectors/0/replica" --sector-key-cache "$sectors/0/cache"
      --replica "$sectors/1/replica" --replica-cache "$sectors/1/cache")
  else
    flags=("$kind-post" --sector-number "${fact[sector_number]}" --randomness "${fact[randomness]}"
      --comm-r "$(cid $replica_cid "${fact[comm_r]}")"
      --sealed "$sectors/0/replica" --cache "$sectors/0/cache")
  fi
  "$bin/cuzk-bench" gen-vanilla "${flags[@]}" --registered-proof "${fact[registered_proof]}" \
    -o "$sectors/ours.json" &&
    same "$(sha256sum < "$sectors/vanilla.json")" "$(sha256sum < "$sectors/ours.json")"
}

# store_sector FOLDER REPLICA CACHE [REPLICAS CACHES]: copies a sector into a storage folder.
store_sector() {
  mkdir -p "$1/${4:-sealed}" "$1/${5:-cache}" && cp "$2" "$1/${4:-sealed}/s-t01000-7" &&
    cp -r "$3" "$1/${5:-cache}/s-t01000-7"
}

# Runs our PreCommit2 on the sector in the folder $1, as the miner $2 would if it discards $3 rows.
# Given $4, Lotus's command is killed after so many seconds.
our_precommit2() {
  local sector=$1/sector pc1out
  pc1out=$(< "$1/pc1out.json")
  if [[ $2 == lotus ]]; then
    timeout --signal KILL "${4:-0}" env -i EXTSEAL_PC2_CACHE="$sector/cache" EXTSEAL_PC2_SEALED="$sector/sealed" \
      EXTSEAL_PC2_PC1OUT="$(base64 --wrap 0 <<< "$pc1out")" \
      ${LD_LIBRARY_PATH:+"LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} \
      "$bin/cuzk" sectors precommit2 --backend "$backend" ${3:+--rows-to-discard "$3"}
    return
  fi
  printf '{"pc1out":%s,"cache_dir":"%s","sealed_file":"%s"}' \
    "$pc1out" "$sector/cache" "$sector/sealed" > "$1/task.json"
  same "$(< "$1/pc2out.json")" \
    "$(FIL_PROOFS_ROWS_TO_DISCARD=$3 "$driver" "$bin/cuzk" pc2 "--backend=$backend" "$1/task.json")"
}

# Our PreCommit2 must write the official library's files, from which that library must then prove.
# With a seal type, `sectors repair` must also bring back the official tree R.
check_trees() {
  local caller=$1 option options=() settings=() rows='' kills=0 proves=true sectors=$work/sectors
  if [[ $caller == venus && -z $driver ]]; then
    skip_reason="it needs --driver"
    return 0
  fi
  for option in "${@:2}"; do
    case $option in
      bytes-only) proves=false ;;
      kills=*) kills=${option#*=} ;;
      discard=*) rows=${option#*=} settings+=("FIL_PROOFS_ROWS_TO_DISCARD=${option#*=}") ;;
      *) options+=("$option") ;;
    esac
  done
  rm -rf "$sectors"
  env "${settings[@]}" "$reference" precommit "$sectors" "${options[@]}" || return
  for ((option = 1; option <= kills; ++option)); do
    our_precommit2 "$sectors" lotus "$rows" "$((option * 40))e-3" || true
  done
  our_precommit2 "$sectors" "$caller" "$rows" &&
    diff -rq "$sectors/official" "$sectors/sector" || return
  $proves || return 0
  env "${settings[@]}" "$reference" commit "$sectors" "${options[@]}" &&
    "$reference" paths "$sectors/sector/sealed" "$sectors/sector/cache" --count 2 || return
  [[ ${options[0]} == --registered-proof ]] || return 0
  local cache=$sectors/store/cache/s-t01000-7
  store_sector "$sectors/store" "$sectors/official/sealed" "$sectors/official/cache" &&
    truncate --size -32 "$cache/sc-02-data-tree-r-last.dat" &&
    ! "$bin/cuzk" sectors check "$sectors/store" &&
    "$bin/cuzk" sectors repair "$sectors/store" --sectors 7 --backend "$backend" &&
    diff -rq "$sectors/official/cache" "$cache" &&
    "$bin/cuzk" sectors check "$sectors/store" --full --backend "$backend"
}

# A sector that the official library has updated is sound under the chain's commitment, both before
# and after the chain has the update.
check_updated_sector() {
  local sectors=$work/sectors store=$work/sectors/store name value
  rm -rf "$sectors"
  "$reference" request snap 2KiB --seed 1 --sealed --keep "$sectors" -o "$work/request.pb" &&
    store_sector "$store" "$sectors/0/replica" "$sectors/0/cache" &&
    store_sector "$store" "$sectors/1/replica" "$sectors/1/cache" update update-cache || return
  while read -r name value; do
    [[ $name == comm_r_* ]] || continue
    "$bin/cuzk" sectors check "$store" --full --backend "$backend" --commitments - \
      <<< "7 $(cid 0182e20381e80220 "$value")" &&
      "$bin/cuzk-bench" gen-vanilla window-post --comm-r "$value" -o "$sectors/ours.json" \
        --sealed "$store/sealed/s-t01000-7" --cache "$store/cache/s-t01000-7" || return
  done < "$sectors/facts"
  [[ -s $sectors/ours.json ]]
}
