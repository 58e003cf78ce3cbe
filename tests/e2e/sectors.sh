# shellcheck shell=bash
# `cuzk sectors` and `cuzk processor pc2`, which need no daemon.

# labelled_sector NUMBER: writes store/sealed/NAME and store/cache/NAME/ as PreCommit1 leaves an empty
# 2 KiB sector, but with made-up labels. Sets `pc1out` and Lotus's variables.
labelled_sector() {
  local layer stores=()
  export EXTSEAL_PC2_SEALED=store/sealed/s-t01000-$1 EXTSEAL_PC2_CACHE=store/cache/s-t01000-$1
  mkdir -p store/sealed "$EXTSEAL_PC2_CACHE"
  truncate --size 2048 "$EXTSEAL_PC2_SEALED"
  truncate --size 4064 "$EXTSEAL_PC2_CACHE/sc-02-data-tree-d.dat"
  for layer in 1 2; do
    seq --format "%031g" "$1${layer}000" "$1${layer}063" > "$EXTSEAL_PC2_CACHE/sc-02-data-layer-$layer.dat"
    stores+=("{\"path\":\"/elsewhere\",\"id\":\"layer-$layer\",\"size\":64,\"rows_to_discard\":0}")
  done
  pc1out="{\"registered_proof\":\"StackedDrg2KiBV1_1\",\"comm_d\":[$(printf '0,%.0s' {1..31})0],"
  pc1out+="\"labels\":{\"StackedDrg2KiBV1\":{\"labels\":[${stores[0]},${stores[1]}]}}}"
  EXTSEAL_PC2_PC1OUT=$(base64 --wrap 0 <<< "$pc1out")
  export EXTSEAL_PC2_PC1OUT
}

test_a_sector_is_sealed_checked_and_repaired() {
  local tree=store/cache/s-t01000-7/sc-02-data-tree-r-last.dat comm_r
  expect 1 'EXTSEAL_PC2_PC1OUT is not set' cuzk sectors precommit2
  labelled_sector 7
  expect 1 'SECTOR_SIZE: is 4096' env EXTSEAL_PC2_SECTOR_SIZE=4096 cuzk sectors precommit2
  expect 1 'not a whole number' env FIL_PROOFS_ROWS_TO_DISCARD=two cuzk sectors precommit2
  expect 1 'no card can be used' cuzk sectors precommit2 --card 1
  expect 0 '1 still sealing' cuzk sectors check store
  expect 0 ' r:bagb' cuzk sectors precommit2
  comm_r=$(grep -o 'bagb.*' output)
  cp $tree sound
  expect 0 '1 sound, 0 faulty' cuzk sectors check store --full --commitments - <<< "7 $comm_r"
  expect 1 'sector 9: none of' cuzk sectors check --sectors 7,9 store
  rm $tree
  expect 1 '"state": "faulty"' cuzk sectors check store --json
  expect 0 "wrote $tree" cuzk sectors repair store --sectors 7 --backend cpu
  cmp sound $tree
  printf x | dd of=store/sealed/s-t01000-7 conv=notrunc status=none
  expect 1 'not repaired: .* does not hash' cuzk sectors repair store --sectors 7
  expect 1 's-t01000-7 is damaged' cuzk sectors check store --full
}

test_the_pc2_processor_answers_each_task() {
  local number
  for number in 1 2 3; do
    labelled_sector $number
    printf '{"id":%d,"task":{"pc1out":%s,"cache_dir":"%s","sealed_file":"%s"}}\n' $number \
      "$pc1out" "$EXTSEAL_PC2_CACHE" "$EXTSEAL_PC2_SEALED"
  done > tasks
  rm store/cache/s-t01000-2/sc-02-data-layer-1.dat
  cuzk processor pc2 --backend cpu < tasks > answers
  expect 0 '^pc2 processor ready$' head -n 1 answers
  has_lines 2 '^\{"id":[13],"err_msg":null,"output":\{"registered_proof":"StackedDrg2KiBV1_1","comm_r":\[' answers
  expect 0 '^\{"id":2,"err_msg":".*layer-1.dat: No such file' cat answers
  expect 0 '2 sound, 0 faulty, 0 not checked, 1 still sealing' cuzk sectors check store
  expect 1 'for the stage pc2 alone' cuzk processor c2 --card 0
}

test_gen_vanilla_finds_the_size_and_challenges_fresh_places() {
  local comm_r flags=(--sealed sector/sealed --cache sector/cache)
  # Only the places that zero randomness challenges hold data.
  read -r comm_r _ < <(cuzk-bench sample-sector window 512MiB sector)
  flags+=(--comm-r "$comm_r")
  expect 0 'registered-proof 12 ' cuzk-bench gen-vanilla window-post "${flags[@]}" \
    --randomness "$(printf %064d 0)"
  expect 1 'sector 1 is faulty' cuzk-bench gen-vanilla window-post "${flags[@]}"
  expect 1 'is for 32GiB sectors, but .* has 512MiB' cuzk-bench gen-vanilla window-post \
    "${flags[@]}" --registered-proof 13
}
