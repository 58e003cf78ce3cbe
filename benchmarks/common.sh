# Functions that the benchmarks of whole proofs share. A script that sources this file must set
# `bin`, `reference`, `keys` and `backend`.
# shellcheck shell=bash disable=SC2154

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# read_options NAMES ARGUMENT...: for each option `--name VALUE` whose name is in NAMES, sets the
# variable of that name. The arguments that are not options go into the array `rest`.
read_options() {
  local names=" $1 " name
  shift
  rest=()
  while (($# > 0)); do
    name=${1#--}
    if [[ $1 != -* ]]; then
      rest+=("$1")
    elif [[ $names == *" $name "* ]]; then
      [[ -n ${2:-} ]] || die "$1 needs a value"
      printf -v "${name//-/_}" %s "$2"
      shift
    else
      usage >&2 && exit 2
    fi
    shift
  done
  [[ $names != *' reference '* || -x $reference ]] ||
    die "--reference must name the program that tests/conformance builds"
}

work=$(mktemp -d)
address=unix://$work/cuzk.sock
daemon=''
clean_up() {
  local child
  for child in $(jobs -pr); do kill -KILL "$child" 2> /dev/null || true; done
  wait
  rm -rf "$work"
}
trap clean_up EXIT

bench() { "$bin/cuzk-bench" -a "$address" "$@"; }

# circuit_id KIND SIZE
circuit_id() {
  local short=${2/iB/}
  echo "${1/window/wpost}-${short,,}"
}

# stem_of KIND SIZE: the name of the key's files, without the extension.
stem_of() {
  grep -oP "\"kind\":\"$1\",\"size\":\"$2\".*\"key_file\":\"\K[^.]+" \
    "$(dirname "${BASH_SOURCE[0]}")/../tests/expected/circuits.txt" || die "there is no circuit $1 $2"
}

# ensure_key KIND SIZE [PREPARED_DIR]: generates the test key if it is missing, and likewise the
# prepared key if PREPARED_DIR is given.
ensure_key() {
  local stem generate=("$bin/cuzk" keys generate "$1" "$2" --keys "$keys" --backend "$backend")
  stem=$(stem_of "$1" "$2")
  {
    [[ -f $keys/$stem.vk ]] || "${generate[@]}"
    [[ -z ${3:-} || -f $3/$stem.prepared ]] || "${generate[@]}" --prepared --prepared-dir "$3"
  } 2>&1 | sed '/^\[/d; s|/[^ ]*/v28-[^.]*||'
}

# folder_with_keys KIND...: prints the name of a new folder that links to only these keys of `size`.
folder_with_keys() {
  local folder kind
  folder=$(mktemp -d -p "$work")
  for kind; do ln -s "$(realpath "$keys")/$(stem_of "$kind" "$size")".{params,vk} "$folder"; done
  echo "$folder"
}

# start_daemon CORES PREPARED_DIR [SETTING...]
start_daemon() {
  printf '%s\n' "daemon.listen = '$address'" "srs.param_cache = '''$keys'''" \
    "srs.prepared_cache = '''$2'''" "srs.allow_test_keys = true" "gpus.backend = '$backend'" \
    "${@:3}" > "$work/cuzk.toml"
  : > "$work/log"
  taskset --cpu-list "0-$(($1 - 1))" "$bin/cuzk" --config "$work/cuzk.toml" >> "$work/log" 2>&1 &
  daemon=$!
  until grep -q 'cuzk-daemon ready' "$work/log"; do
    kill -0 "$daemon" 2> /dev/null || die "the daemon stopped: $(< "$work/log")"
    sleep 0.05
  done
}

stop_daemon() {
  sed -n 's/^VmHWM:\s*/peak resident memory: /p' "/proc/$daemon/status"
  grep -E ' (ERROR|error) |waits for memory|is full' "$work/log" || true
  kill "$daemon"
  wait "$daemon"
}

last_stages() { grep ' completed: ' "$work/log" | tail -n 1 | grep -o 'total_ms=.*'; }

cpu_ms() { awk -v hz="$(getconf CLK_TCK)" '{ print int(($14 + $15) * 1000 / hz) }' "/proc/$1/stat"; }

# spread LABEL: prints the count, the median and the largest of the times on standard input.
spread() {
  sort -n | awk -v label="$1" '{ t[NR] = $1 }
    END { print NR, label ": median", t[int((NR + 1) / 2)], "ms, slowest", t[NR], "ms" }'
}

# timed_proof REQUEST PROOF: proves a request, and prints the milliseconds that the client waited.
timed_proof() {
  local report
  report=$(bench single --request "$1" -o "$2" 2>&1) || die "$report"
  awk '$1 == "client" { print $2 }' <<< "$report"
}

# judge REQUEST PROOF...: exits with an error unless the official verifier accepts every proof.
judge() {
  printf '%s\0' "${@:2}" |
    xargs -0 -P "$(nproc)" -I '{}' "$reference" verify "$1" '{}' --keys "$keys" > /dev/null ||
    die "the official verifier refused a proof"
  echo "the official verifier accepted all $(($# - 1)) of ${1##*/}"
}
