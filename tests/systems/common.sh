# Steps that the scripts for other systems share. They run in the repository's root, and keep everything in $FOLDER.

PYTHON_VERSION=3.11

# install_packages DEBIAN_PACKAGE...
install_packages() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing Debian's $*" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"
}

# install_python CONDA_PLATFORM
install_python() {
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed, to fetch conda-forge's Python for $1; install it and run this again" >&2
        exit 1
    fi
    rm -rf "$FOLDER/python"
    micromamba create -q -y -p "$FOLDER/python" --platform "$1" -c conda-forge "python=$PYTHON_VERSION"
}

# install_wheels SITE_PACKAGES PIP_ARGUMENT...
# The arguments name the platform, the repository, and what else the tests need.
# Installs what w2vcli and its tests need. The tests import w2vcli itself from the repository.
install_wheels() {
    local target=$1
    shift
    "${PYTHON:-python3}" -m pip install -q --no-compile --upgrade --only-binary :all: \
        --python-version "$PYTHON_VERSION" --target "$target" "$@" hypothesis pytest pytest-xdist
    rm -rf "$target"/w2vcli "$target"/w2vcli-*.dist-info
}

is_set_up() {
    [ "$FOLDER/ready" -nt setup.cfg ] && [ -z "$(find tests/systems -name "*.sh" -newer "$FOLDER/ready")" ]
}
