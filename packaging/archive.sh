#!/usr/bin/env bash
# archive.sh ARCHITECTURE: builds the relocatable archive for amd64 or arm64, and prints its name.
#
# Its programs are static, and linked from Debian 12's libraries whatever this machine runs. What
# those would read from the system is in share/hotspan; see analyzer/app/static_runtime.c.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
architecture=${1:-}
case $architecture in
amd64) cpu=x86_64 platform=linux-64 ;;
arm64) cpu=aarch64 platform=linux-aarch64 ;;
*) echo "usage: archive.sh amd64|arm64" >&2; exit 2 ;;
esac
name=hotspan-$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)-$cpu
build=$PWD/build-archive-$architecture
root=$build/$name
mkdir -p "$build"
exec 8>"$build/lock"
flock 8

sysroot=$(packaging/sysroot.sh "$architecture")
llvm=$(packaging/debian_root.sh --no-depends bookworm "$architecture" llvm-14-dev)
# The C library's iconv loads its converters as shared libraries. GNU libiconv has them built in.
iconv=${XDG_CACHE_HOME:-$HOME/.cache}/hotspan/libiconv-$architecture
[ -f "$iconv/lib/libiconv.a" ] ||
    micromamba create -q -y -p "$iconv" --platform $platform --no-deps -c conda-forge libiconv >&2

compile() {
    local libraries=("$iconv/lib/libiconv.a" -larchive -lstdc++ -lm) part
    for part in {X86,AArch64}{Disassembler,Desc,Info} AArch64Utils MCDisassembler MC \
        DebugInfoCodeView BinaryFormat Support Demangle; do
        libraries+=("$llvm/usr/lib/llvm-14/lib/libLLVM$part.a")
    done
    # libarchive was compiled against the C library's iconv, and keeps that one.
    [ -f "$build/build.ninja" ] ||
        packaging/cross_setup.sh "$architecture" "$build" --prefix=/ -Darchive=true \
            -Dprefer_static=true -Dtests=disabled -Ddebug=false -Doptimization=2 \
            -Dc_args="-isystem $iconv/include -fstack-protector-strong" \
            -Dc_link_args="${libraries[*]}"
    ninja -C "$build" | { grep -v '^\[\|^ninja: [En]' || true; }
}

add_terminals() {
    local entry family folder=$root/share/hotspan/terminfo
    cp -rL "$sysroot/lib/terminfo" "$folder"
    for family in alacritty foot gnome konsole mintty ms-terminal putty screen st- tmux vte xterm; do
        install -D -m 644 -t "$folder/${family:0:1}" "$sysroot/usr/share/terminfo/${family:0:1}/$family"*
    done
    # These terminals ship descriptions of their own, which a server seldom has.
    for entry in x/xterm-kitty x/xterm-ghostty w/wezterm; do
        install -D -m 644 "$folder/x/xterm-256color" "$folder/$entry"
    done
}

add_manual() {
    local page
    mkdir "$root/share/hotspan/manual"
    for page in "$root"/share/man/*/*; do
        mandoc -Tascii "$page" | sed 's/.\x08//g' \
            >"$root/share/hotspan/manual/$(basename "${page%.*}").txt"
    done
}

add_licences() {
    local package folder=$root/licences
    mkdir "$folder"
    cp LICENSE "$folder/hotspan"
    cp /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2.1,LGPL-3} "$folder"
    cp "$llvm/usr/share/doc/llvm-14-dev/copyright" "$folder/llvm-14-dev"
    cp packaging/archive_readme.txt "$root/README"
    {
        for package in libc6-dev libgcc-12-dev libstdc++-12-dev libarchive-dev libdeflate-dev \
            libdwarf-dev libelf-dev libiberty-dev libjansson-dev liblzma-dev libncurses-dev \
            libpcre2-dev libprotobuf-c-dev libreadline-dev libxxhash-dev libzstd-dev zlib1g-dev; do
            cp "$sysroot/usr/share/doc/$package/copyright" "$folder/$package"
            awk -v package=$package '$1 == package' "$sysroot/.sources"
        done
        cat "$llvm/.sources"
    } | awk '{ print "  Debian 12: " $2, $3 }' | sort -u >>"$root/README"
    echo "  conda-forge: $(basename "$iconv"/conda-meta/libiconv-*.json .json) (LGPL-2.1)" \
        >>"$root/README"
}

compile >&2
rm -rf "$root"
meson install -C "$build" --no-rebuild --quiet --strip --destdir "$root" >&2
install -D -m 644 -t "$root/share/hotspan/locale/C.utf8" "$sysroot/usr/lib/locale/C.utf8/LC_CTYPE"
add_terminals
add_manual
add_licences
# Every tar can unpack gzip.
tar -C "$build" --owner 0 --group 0 --mode a+rX --sort name -czf "$root.tar.gz.new" "$name"
mv "$root.tar.gz.new" "$root.tar.gz"
echo "$root.tar.gz"
