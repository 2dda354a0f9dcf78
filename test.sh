#!/usr/bin/env bash
# Tests the library, the command and the Python package on the processor and the best adapter. On
# Debian and Ubuntu it installs a software driver if there is none. `--all` adds the cases that take
# Mesa longest to compile. OpenGL, MPI and the README's commands are left to .ci/run.
set -euo pipefail
cd "$(dirname "$0")"

install() {
    local reason=$1 sudo=()
    shift
    if ! command -v apt-get >/dev/null; then
        echo "$reason. Install your system's equivalent of: $*" >&2
        return 1
    fi
    echo "$reason, so installing $*" >&2
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$@" >/dev/null
}

case ${1-} in
    "") slow=() ;;
    --all) slow=(--include-ignored) ;;
    *) echo "usage: $0 [--all]" >&2 && exit 2 ;;
esac

# Random programs would crowd the user's own code out of the cache.
export GRIDWIND_CACHE_DIR=${GRIDWIND_CACHE_DIR-$PWD/target/cache}

cargo test --locked --no-run
if [[ $(target/debug/gridwind adapters 2>/dev/null) != *backend* ]]; then
    install "There is no GPU adapter; Mesa has a software one" mesa-vulkan-drivers
fi
cargo test --locked -- ${slow[@]+"${slow[@]}"}
python/test.sh --quiet
