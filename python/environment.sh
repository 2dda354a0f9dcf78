#!/usr/bin/env bash
# Makes target/python, a virtual environment with GT4Py and the tools for tests and benchmarks.
set -euo pipefail
cd "$(dirname "$0")/.."
environment=$PWD/target/python

# Prints the path of a Python that GT4Py supports, making one if need be.
find_python() {
    local candidate
    for candidate in python3.12 python3.13 python3.14 python3 python; do
        if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then
            command -v "$candidate"
            return
        fi
    done
    if ! command -v micromamba >/dev/null; then
        echo "The Python tests need Python 3.12 or later with its venv module on PATH," \
            "or micromamba to install it from conda-forge." >&2
        return 1
    fi
    micromamba create --quiet --yes --prefix "$environment-base" \
        --override-channels --channel conda-forge python=3.12 >&2 || return
    echo "$environment-base/bin/python"
}

# The copy of the requirements marks an environment that is complete, current and in its own place.
if ! cmp -s python/requirements.txt "$environment/requirements.txt" ||
    ! grep -qsF "$environment" "$environment/pyvenv.cfg"; then
    python=$(find_python)
    "$python" -m venv --clear "$environment"
    "$environment/bin/pip" install --quiet --disable-pip-version-check \
        --requirement python/requirements.txt
    cp python/requirements.txt "$environment/"
fi
