#!/usr/bin/env bash
# sysroot.sh ARCHITECTURE: prints a folder with Debian 12's headers and libraries for amd64 or arm64.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
# These three bring hundreds of megabytes with them, and a cross build links none of it.
mapfile -t libraries < <(awk '$1 == "build"' "$here/../packages.txt" | tr -s ' ' '\n' |
    grep -- '-dev$' | grep -v 'debuginfod\|llvm')
exec "$here/debian_root.sh" bookworm "${1:?usage: sysroot.sh ARCHITECTURE}" "${libraries[@]}" \
    libc6-dev libstdc++-12-dev ncurses-base ncurses-term libc-bin
