#!/usr/bin/env bash
# build.sh FOLDER: puts there a source tarball of the checkout, and, built from that tarball, the
# Debian packages.
set -euo pipefail
out=$(realpath -m "${1:?usage: build.sh FOLDER}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)
maintainer=$(git log -1 --format='%cn <%ce>')
date=$(git log -1 --format=%cD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

git ls-files -z | tar --null --files-from - --transform "s,^,hotspan-$version/,S" \
    --owner 0 --group 0 --mtime "$date" -cJf "$out/hotspan-$version.tar.xz"
tar -C "$work" -xf "$out/hotspan-$version.tar.xz"
cd "$work/hotspan-$version"

cp -r packaging/debian debian
control=$(<debian/control)
control=${control/@MAINTAINER@/"$maintainer"}
control=${control/@LLVM_VERSION@/$(llvm-config --version | cut -d. -f1)}
needed=$(awk '$1 == "build" { for (i = 2; i <= NF; i++) print $i }' packages.txt | paste -sd,)
echo "${control/@BUILD_PACKAGES@/"$needed"}" >debian/control
printf '%s\n\n  * %s\n\n -- %s  %s\n' "hotspan ($version) unstable; urgency=medium" \
    "Version $version." "$maintainer" "$date" >debian/changelog
{
    cat LICENSE
    echo
    echo "The hotspan program links GNU readline, so that binary comes under the GNU GPL, version 3"
    echo "or later: see /usr/share/common-licenses/GPL-3."
    echo "er_label includes Jansson, PCRE2, zlib and zstd: see the copyright files of their packages."
} >debian/copyright
DEB_BUILD_OPTIONS="nocheck noautodbgsym" dpkg-buildpackage --build=binary --no-sign >&2
mv "$work"/*.deb "$out"
ls "$out"
