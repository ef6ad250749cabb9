#!/usr/bin/env bash
# debian_root.sh [--no-depends] RELEASE ARCHITECTURE PACKAGE...
#
# Unpacks Debian packages of any release and architecture into one folder, and prints its name. No
# package's scripts run, and nothing on this machine changes: apt gets state folders of its own, and
# the mirror that this machine uses. The folder stays in the user's cache until a package changes.
set -euo pipefail
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hotspan
request=$(sha256sum <<<"$*" | cut -c1-12)
fetch=(install --download-only --no-install-recommends --yes)
if [ "${1:-}" = --no-depends ]; then
    fetch=(download)
    shift
fi
[ $# -ge 3 ] || { sed -n '2s/^#/usage:/p' "$0" >&2; exit 2; }
release=$1 architecture=$2
shift 2
state=$cache/apt-$release-$architecture
root=$cache/$release-$architecture-$request

# This machine's own release comes with its updates and security fixes.
sources() {
    local own
    own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 'Component: main' |
        sort -u | awk -v own="$own" -v wanted="$release" '
            $2 == own { print $1, wanted }
            own == wanted && ($2 == own "-updates" || $2 == own "-security")' |
        sed 's,.*,deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & main,' | grep .
}

apt() {
    apt-get -qq -o Dir::State::lists="$state/lists" -o Dir::State::status=/dev/null \
        -o Dir::State::extended_states="$state/extended_states" \
        -o Dir::Cache="$state" -o Dir::Cache::pkgcache=pkgcache.bin -o Dir::Cache::archives="$PWD" \
        -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts=- \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "$@"
}

mkdir -p "$state/lists/partial"
exec 9>"$state/lock"
flock 9
# A day passes before the mirror is asked again.
if [ -n "$(find "$root/.packages" -mtime -1 2>/dev/null)" ]; then
    echo "$root"
    exit
fi
work=$(mktemp -d "$state/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
if [ -z "$(find "$state/updated" -mtime -1 2>/dev/null)" ]; then
    sources >"$state/sources.list" || { echo "$0: apt has no Debian mirror here" >&2; exit 1; }
    apt update -o APT::Update::Error-Mode=any >&2
    touch "$state/updated"
fi

apt "${fetch[@]}" --print-uris "$@" | awk '{ print $2 }' | sort | grep . >packages
if ! cmp -s packages "$root/.packages"; then
    echo "fetching $(wc -l <packages) packages of Debian $release for $architecture" >&2
    apt "${fetch[@]}" "$@" >&2
    for folder in bin sbin lib lib64; do
        mkdir -p root/usr/$folder
        ln -s usr/$folder root/$folder
    done
    # shellcheck disable=SC2016
    printf '%s\0' ./*.deb | xargs -0 -P "$(nproc)" -n 1 bash -o pipefail -c \
        'dpkg-deb --fsys-tarfile "$0" | tar -x -C root --keep-directory-symlink --no-same-owner'
    for package in ./*.deb; do
        # shellcheck disable=SC2016
        dpkg-deb --show --showformat '${Package} ${source:Package} ${source:Version}\n' "$package"
    done >root/.sources
    # An absolute link would lead out of the folder.
    find root -type l -lname '/*' -printf '%p\0%l\0' |
        while IFS= read -rd '' link && IFS= read -rd '' target; do
            ln -sfnr "root$target" "$link"
        done
    rm -rf "$root"
    mv root "$root"
fi
mv packages "$root/.packages"
echo "$root"
