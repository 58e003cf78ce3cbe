# The checks proof-*, lotus-* and venus-*, with their keys and their daemon. `run` has the helpers
# and sets the variables.
# shellcheck shell=bash disable=SC2034,SC2154

stop_daemon() {
  if [[ -n $daemon ]]; then
    kill "$daemon" 2> /dev/null || true
    wait "$daemon" || true
  fi
  daemon='' serving=''
}

start_daemon() {
  cat > "$work/cuzk.toml" << END
daemon.listen = "$address"
srs.param_cache = '''$key_folder'''
srs.allow_test_keys = true
gpus.backend = "$backend"
END
  : > "$work/daemon.log"
  "$bin/cuzk" --config "$work/cuzk.toml" >> "$work/daemon.log" 2>&1 &
  daemon=$!
  local deadline=$((SECONDS + 120))
  until [[ $(< "$work/daemon.log") == *'cuzk-daemon ready'* ]]; do
    if ! kill -0 "$daemon" 2> /dev/null || ((SECONDS > deadline)); then
      cat "$work/daemon.log"
      return 1
    fi
    sleep 0.1
  done
}

has_key() {
  local line entry="\"kind\":\"$1\",\"size\":\"$2\".*\"key_file\":\"([^\"]+)\\.params\""
  while read -r line; do
    [[ $line =~ $entry && -f $key_folder/${BASH_REMATCH[1]}.vk ]] && return 0
  done < "$expected/circuits.txt"
  return 1
}

# Leaves this key in $key_folder, and no daemon running.
provide_key() {
  local kind=$1 size=$2 maker=$3
  stop_daemon
  [[ $provided != "$*" ]] || return 0
  provided=''
  rm -rf "$work/keys"
  key_folder=${keys:-$work/keys}
  [[ $maker == cuzk ]] || key_folder+=/$maker
  if has_key "$kind" "$size"; then
    echo "the key is already in $key_folder"
  elif [[ $maker != reference ]]; then
    local generate=("$bin/cuzk" keys generate "$kind" "$size" --keys "$key_folder")
    [[ $maker == cuzk ]] || generate+=(--prepared)
    "${generate[@]}" --backend "$backend" || return
  else
    "$reference" keys "$kind" "$size" --keys "$key_folder" || return
  fi
  provided="$*"
}

# Leaves a daemon running that has this key.
serve() {
  [[ $serving == "$*" ]] || { provide_key "$@" && start_daemon && serving="$*"; }
}

# The control: the sign bit of the first point is flipped, which leaves it a point of the curve.
rejects_an_altered_proof() {
  local first verdict
  first=$(od -An -N1 -tu1 "$work/proof")
  { printf '%b' "\\x$(printf %02x $((first ^ 32)))" && tail -c +2 "$work/proof"; } > "$work/altered"
  verdict=$("$reference" verify "$1" "$work/altered" --keys "$key_folder") || true
  same '{"valid":false}' "$verdict"
}

check_proof() {
  local kind=$1 size=$2 maker=$3 option options=() changes='' real=''
  local request=$work/request.pb sent=$work/request.pb
  for option in "${@:4}"; do
    case $option in
      vary=*) changes=${option#*=} sent=$work/varied.pb ;;
      real=*) real=${option#*=} ;;
      *) options+=("$option") ;;
    esac
  done
  if [[ -z $real ]]; then
    "$reference" request "$kind" "$size" --seed 1 "${options[@]}" -o "$request" || return
  elif [[ -n $data ]]; then
    "$reference" wrap "$data/$real" "${options[@]}" -o "$request" || return
  else
    skip_reason="it needs --data"
    return 0
  fi
  [[ -z $changes ]] || "$reference" vary "$request" "$changes" -o "$sent" || return
  rm -f "$work/proof"
  serve "$kind" "$size" "$maker" &&
    "$bin/cuzk-bench" -a "$address" single --request "$sent" -o "$work/proof" &&
    { [[ $maker != prepared ]] || [[ $(< "$work/daemon.log") == *' loaded:'*' prepared'* ]]; } &&
    "$reference" verify "$request" "$work/proof" --keys "$key_folder" &&
    { [[ $size != 2KiB ]] || rejects_an_altered_proof "$request"; }
}

# damocles's own code starts the processor and gives it a sound task and a malformed one at once. A
# WindowPoSt also gets a task in which one sealed file is missing.
check_venus() {
  local kind=$1 size=$2 maker=$3 sectors=$work/sectors answers value
  local -A stage=([porep]=c2 [snap]=snap_prove [window]=window_post [winning]=winning_post) fact
  local tasks=("$sectors/task.json" "$sectors/malformed.json")
  local pattern=$'^proof\nerror cuzk: line\\.task\\.[a-z0-9_]+: is missing'
  if [[ -z $driver ]]; then
    skip_reason="it needs --driver"
    return 0
  fi
  rm -rf "$sectors"
  "$reference" request "$kind" "$size" --seed 1 "${@:4}" --keep "$sectors" -o "$work/request.pb" &&
    serve "$kind" "$size" "$maker" || return
  echo '{}' > "$sectors/malformed.json"
  if [[ $kind == window ]]; then
    read_facts "$sectors"
    value=$(< "$sectors/task.json")
    echo "${value//'/0/replica'/'/0/lost'}" > "$sectors/faulty.json"
    tasks+=("$sectors/faulty.json")
    pattern+=$'\n'"faults \\[${fact[sector_number]}\\]"
  fi
  answers=$("$driver" "$bin/cuzk" "${stage[$kind]}" "--addr=$address" "${tasks[@]}") || return
  echo "$answers"
  [[ $answers =~ $pattern$ ]] && cp "$sectors/task.json.proof" "$work/proof" &&
    "$reference" verify "$work/request.pb" "$work/proof" --keys "$key_folder" &&
    { [[ $size != 2KiB ]] || rejects_an_altered_proof "$work/request.pb"; }
}

# A miner made of Lotus's own client starts a daemon, and puts its worker through lotus/checks.go.
check_lotus() {
  local kind=$1 size=$2 maker=$3
  if [[ -z $miner ]]; then
    skip_reason="it needs --miner"
    return 0
  fi
  "$reference" request "$kind" "$size" --seed 1 "${@:4}" -o "$work/request.pb" &&
    provide_key "$kind" "$size" "$maker" &&
    "$miner" -cuzk "$bin/cuzk" -keys "$key_folder" -backend "$backend" -reference "$reference" \
      -work "$(mktemp -d -p "$work")" "$work/request.pb"
}
