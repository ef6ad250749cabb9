#!/usr/bin/env bash
# Records a workload with three phases into FOLDER/demo.er, labels each as it happens, and shows
# the result. hotspan and er_label must be on the PATH.
set -euo pipefail
source=$(realpath "$(dirname "${BASH_SOURCE[0]}")/workloads/phases.c")
mkdir -p "${1:?usage: demo.sh FOLDER}"
cd "$1"

show() {
    echo "\$ $*" >&2
    "$@"
}

"${CC:-cc}" -O2 -g -o phases "$source"
echo "\$ hotspan record --force -o demo.er -- ./phases 3 --step" >&2
coproc hotspan record --force -o demo.er -- ./phases 3 --step
recorder=$COPROC_PID
exec {announcements}<&"${COPROC[0]}" {go_on}>&"${COPROC[1]}"

# The workload names each phase and waits for a line before it begins.
previous=
while read -r phase <&"$announcements"; do
    [ -z "$previous" ] || show er_label -o demo.er -n "$previous" -t stop
    [ "$phase" = "done" ] || show er_label -o demo.er -n "$phase" -t start
    previous=$phase
    echo >&"$go_on"
    [ "$phase" != "done" ] || break
done
wait "$recorder"

if [ -t 0 ] && [ -t 1 ]; then
    show hotspan view demo.er
else
    show hotspan report demo.er --view labels
    show hotspan report demo.er --include load --limit 10
    show hotspan report demo.er --exclude load --limit 10
fi
