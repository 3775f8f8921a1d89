#!/bin/sh
# Makes sure of a system program that the Makefile needs: need.sh [--optional] python PROGRAM | bubblewrap | chromium
set -u

optional=false
if [ "$1" = --optional ]; then optional=true; shift; fi

give_up() {
    $optional && exit 0
    echo "$1" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then sh -c "$1"; return; fi
    [ -t 0 ] || return 1
    printf 'Run `%s` with sudo? [y/N] ' "$1"
    read -r answer
    [ "$answer" = y ] && sudo sh -c "$1"
}

install() {
    if command -v apt-get >/dev/null; then
        as_root "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qqy $1 >/dev/null"
    elif command -v dnf >/dev/null; then
        as_root "dnf install -qy $1"
    else
        return 1
    fi
}

# bubblewrap is one small program that needs no rights, so it can live in .tools.
unpack_bubblewrap() (
    mkdir -p .tools/bin .tools/bubblewrap && cd .tools/bubblewrap || exit
    if ! { apt-get download bubblewrap && dpkg -x ./*.deb .; }; then
        micromamba create -qy --root-prefix ../mamba --prefix "$PWD/usr" --override-channels -c conda-forge bubblewrap || exit
    fi
    ln -sf ../bubblewrap/usr/bin/bwrap ../bin/bwrap
) >/dev/null 2>&1

sandbox_works() { bwrap --unshare-all --ro-bind / / true 2>/dev/null; }

case $1 in
python)
    "$2" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        give_up "autodev needs Python 3.11 or newer. Name one with: make PYTHON=python3.12"
    "$2" -c 'import ensurepip' 2>/dev/null || install python3-venv ||
        give_up "This Python cannot make virtual environments. Install the package python3-venv."
    ;;
bubblewrap)
    [ "$(uname)" = Linux ] || give_up "The sandbox needs Linux."
    command -v bwrap >/dev/null || unpack_bubblewrap || install bubblewrap || give_up "Install the package bubblewrap."
    allow="sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"
    if ! sandbox_works && [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then as_root "$allow"; fi
    sandbox_works || give_up "bubblewrap may not make user namespaces here. On Ubuntu, run: sudo $allow"
    ;;
chromium)
    command -v chromium >/dev/null || install chromium || give_up "Install the package chromium."
    ;;
esac
