#!/usr/bin/env bash
# Run pytest, with these arguments, on Windows' own Python under Wine. The first run sets both up.
set -euo pipefail
cd "$(dirname "$0")/../.."
FOLDER=$PWD/.systems/windows
. tests/systems/common.sh

export WINEPREFIX=$FOLDER/wine
export WINEDEBUG=-all
# NumPy needs Microsoft's C runtime, which conda-forge ships. Nothing needs Wine's .NET or its browser.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml="
export WINEPATH=$FOLDER/python/Library/bin
export HF_HUB_DISABLE_SYMLINKS=1  # Wine 8 reports a symbolic link as made, and makes none
unset PYTHONPATH
if [ -n "${W2VCLI_DATA:-}" ]; then
    W2VCLI_DATA=Z:$(realpath "$W2VCLI_DATA")  # the drive on which Wine shows Linux's files
fi

# Python under Wine takes pipes for its standard streams, but not every kind of file.
windows_python() {
    true | wine "$FOLDER/python/python.exe" "$@" 2>&1 | cat
}

command -v wine >/dev/null || install_packages wine wine64
command -v ld >/dev/null || install_packages binutils
trap 'wineserver --kill || true' EXIT  # that of this WINEPREFIX alone

if ! is_set_up; then
    install_python win-64
    # Packages for every system are unpacked as on Linux, and Windows would take this folder for its own `Lib`.
    rm -rf "$FOLDER/python/lib"
    # pip reads markers as for Linux, and so leaves out colorama.
    install_wheels "$FOLDER/python/Lib/site-packages" --platform win_amd64 \
        ".[analysis,pretrained,tables]" colorama pip setuptools gensim pandas
    ld -m i386pep --shared --entry 0 tests/systems/bcryptprimitives.def -o "$FOLDER/python/bcryptprimitives.dll"
    wine wineboot --init
    wine winecfg -v win10
    windows_python -m pip install -q --no-index --no-warn-script-location --no-deps --no-build-isolation -e .
    touch "$FOLDER/ready"
fi

windows_python -m pytest "$@"
