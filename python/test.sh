#!/usr/bin/env bash
# Builds the Python package in an environment of its own and tests it. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
environment=$PWD/target/python

python/environment.sh
export VIRTUAL_ENV=$environment PATH=$environment/bin:$PATH
# maturin refuses to choose between two environments.
unset CONDA_PREFIX
# With these features it shares the largest dependencies with the Rust tests.
features=python,cli,cranelift-codegen/x86,cranelift-codegen/arm64
maturin develop --quiet --locked --profile dev --features "$features"
exec pytest "$@"
