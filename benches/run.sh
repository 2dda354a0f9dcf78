#!/usr/bin/env bash
# Runs every benchmark. Arguments go to benches/sweep.py. GT4Py needs a C++ compiler, and compiles
# for some 15 minutes the first time.
set -euo pipefail
cd "$(dirname "$0")/.."

python/environment.sh
if command -v nvidia-smi >/dev/null; then
    cuda=$(nvidia-smi | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p')
    target/python/bin/pip install --quiet --disable-pip-version-check "cupy-cuda${cuda}x"
fi
cargo bench --locked --bench host --bench stencils
cargo build --locked --release
target/python/bin/python benches/sweep.py --gridwind target/release/gridwind "$@"
