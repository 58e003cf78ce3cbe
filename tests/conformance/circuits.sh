# The checks circuit-*, sample-* and witness-*. `run` has the helpers and sets the variables.
# shellcheck shell=bash disable=SC2154

check_circuit() {
  local kind=$1 size=$2 line=$3
  same "$line" "$("$reference" circuit "$kind" "$size")" &&
    same "$line" "$("$bin/cuzk" circuit "$kind" "$size")"
}

check_sample() {
  "$bin/cuzk-bench" sample "$1" "$2" -o "$work/sample.pb" && "$reference" check "$work/sample.pb"
}

check_witness() {
  local kind=$1 size=$2 partition=$3 public=$4 private=$5
  "$bin/cuzk-bench" sample "$kind" "$size" --seed 1 -o "$work/sample.pb" &&
    same "{\"public\":\"$public\",\"private\":\"$private\"}" \
      "$("$reference" witness "$work/sample.pb" --partition "$partition")"
}
