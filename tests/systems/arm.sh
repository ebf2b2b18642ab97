#!/usr/bin/env bash
# Run pytest, with these arguments, on a Python for 64-bit Arm Linux under QEMU. The first run sets both up.
set -euo pipefail
cd "$(dirname "$0")/../.."
FOLDER=$PWD/.systems/arm
. tests/systems/common.sh

LIBRARIES=/usr/aarch64-linux-gnu
export NUMBA_CACHE_DIR=$FOLDER/kernels
unset PYTHONPATH

command -v qemu-aarch64-static >/dev/null || install_packages qemu-user-static
[ -e "$LIBRARIES/lib/libstdc++.so.6" ] || install_packages libc6-arm64-cross libstdc++6-arm64-cross

if ! is_set_up; then
    install_python linux-aarch64
    install_wheels "$FOLDER/python/lib/python$PYTHON_VERSION/site-packages" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 . scikit-learn
    touch "$FOLDER/ready"
fi

exec qemu-aarch64-static -cpu neoverse-n1 -L "$LIBRARIES" "$FOLDER/python/bin/python$PYTHON_VERSION" -m pytest "$@"
