#!/usr/bin/env bash
# Builds the libFuzzer targets under ASan and UBSan, runs them, and fails on any finding.
#
#     run.sh SECONDS [TARGET...]   each for that long, going on from what earlier runs learnt
#     run.sh --brief [TARGET...]   each for a fixed number of inputs, the same ones every time
#
# FUZZ_JOBS targets run at once (by default, one for each core). Logs, corpora and the inputs that
# failed stay in build-fuzz/work; there, `../tests/fuzz/TARGET_fuzzer INPUT` repeats a failure.
set -euo pipefail
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
build=$(realpath "$here/../..")/build-fuzz

declare -A brief_runs=(
    [binary]=3000 [filter]=30000 [hotspot]=10000 [import]=8000 [journal]=10000 [line_table]=30000
    [log]=8000 [go]=3000 [python]=4000 [ring]=30000 [stream]=3000 [text]=30000 [unwind]=4000
    [excerpt]=3000 [tar]=2000 [wait]=10000
)

refuse() {
    echo "run.sh: $1" >&2
    exit 2
}

length=${1:-}
[[ $length =~ ^(--brief|[1-9][0-9]*)$ ]] || refuse "usage: run.sh SECONDS|--brief [TARGET...]"
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(printf '%s\n' "${!brief_runs[@]}" | sort)
programs=(tests/tools/synthesize tests/fuzz/spread_stream)
for target in "${targets[@]}"; do
    [ -n "${brief_runs[$target]:-}" ] || refuse "no target $target; there are: ${!brief_runs[*]}"
    programs+=("tests/fuzz/${target}_fuzzer")
done

[ -f "$build/build.ninja" ] ||
    CC=clang meson setup "$build" "$here/../.." -Dfuzzers=true -Dtests=enabled -Dmpi=disabled \
        -Doptimization=1 -Db_sanitize=address,undefined -Db_lundef=false \
        -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all' >&2
ninja -C "$build" --quiet "${programs[@]}" >&2
mkdir -p "$build/work"
cd "$build/work"
export TZ=UTC UBSAN_OPTIONS=print_stacktrace=1
"$here/seeds.sh" "$build"

# Some tables are hashed by address, so a run repeats itself only where addresses do.
fixed_addresses=(setarch -R)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()

fuzz() {
    local target=$1 seeds status=0 TIMEFORMAT='stat::cpu_seconds: %U %S'
    seeds=$(printf '%s,' "seeds/$target"/*)
    local options=(-seed=1 -seed_inputs="${seeds%,}" -max_len=8192 -timeout=60 -malloc_limit_mb=512
        -reload=0 -print_final_stats=1 -artifact_prefix="$target-")
    if [ "$length" = --brief ]; then
        # Compared values include times and process ids, which differ from run to run.
        options+=(-runs="${brief_runs[$target]}" -use_cmp=0 -use_memmem=0)
    else
        mkdir -p "corpus/$target"
        options+=(-max_total_time="$length" "corpus/$target")
    fi
    { time "${fixed_addresses[@]}" "../tests/fuzz/${target}_fuzzer" "${options[@]}"; } \
        >"$target.log" 2>&1 || status=$?
    if [ $status != 0 ]; then
        grep -v '^#[0-9]' "$target.log" | tail -n 80 >&2
        echo "$target: FAILED; see $PWD/$target.log"
        return
    fi
    awk -v target="$target" '$2 == "DONE" { runs = substr($1, 2); edges = $4 }
        $1 == "stat::cpu_seconds:" { seconds = $2 + $3 }
        END { printf "%s: %d runs, %.0f s of CPU, %d edges covered\n", target, runs, seconds, edges }
        ' "$target.log"
}

results=$(
    for target in "${targets[@]}"; do
        while [ "$(jobs -rp | wc -l)" -ge "${FUZZ_JOBS:-$(nproc)}" ]; do wait -n; done
        fuzz "$target" &
    done
    wait
)
sort <<<"$results"
[ "$(grep -c 'edges covered$' <<<"$results")" = ${#targets[@]} ]
