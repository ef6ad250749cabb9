#!/usr/bin/env bash
# cross_setup.sh ARCHITECTURE FOLDER [MESON OPTION...]: sets up a build for amd64 or arm64, with
# clang and the libraries of sysroot.sh in place of this machine's.
set -euo pipefail
architecture=${1:?usage: cross_setup.sh ARCHITECTURE FOLDER [MESON OPTION...]} folder=$2
shift 2
here=$(dirname "${BASH_SOURCE[0]}")
case $architecture in
amd64) cpu=x86_64 ;;
arm64) cpu=aarch64 ;;
*) echo "$0: the architecture is amd64 or arm64, not $architecture" >&2; exit 2 ;;
esac
sysroot=$("$here/sysroot.sh" "$architecture")

mkdir -p "$folder"
cat >"$folder/cross.ini" <<END
[binaries]
c = [$(command -v ccache >/dev/null && echo "'ccache', ")'clang', '--target=$cpu-linux-gnu', '--sysroot=$sysroot']
c_ld = 'lld'
ar = 'llvm-ar'
objcopy = 'llvm-objcopy'
strip = 'llvm-strip'
pkgconfig = 'pkg-config'

[properties]
needs_exe_wrapper = true
sys_root = '$sysroot'
pkg_config_libdir = ['$sysroot/usr/lib/$cpu-linux-gnu/pkgconfig', '$sysroot/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = '$cpu'
cpu = '$cpu'
endian = 'little'
END
meson setup "$folder" "$here/.." --cross-file "$folder/cross.ini" -Dauto_features=enabled \
    -Dmpi=disabled -Ddebuginfod=disabled "$@"
