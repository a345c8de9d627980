#!/usr/bin/env bash
# `make install-check`: each way to install runs the demo outside the checkout. The git URL takes the last commit.
set -euo pipefail
uv=$1 checkout=$PWD scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet "$checkout" "$scratch/source"
cd "$scratch"
"$uv" build --quiet --wheel --out-dir . source

demo() {
  "$uv" venv --quiet --clear --python "${PYTHON:-python3}" env
  "$uv" pip install --quiet --python env "$@"
  env/bin/uppsne demo --users 500 2>log | grep "Published" || { cat log; exit 1; }
}

demo "uppsne[sandbox] @ git+file://$checkout"
demo "$(echo ./uppsne-*.whl)[sandbox]"
demo --resolution lowest-direct --requirements source/pyproject.toml --extra sandbox --extra s3 --extra dask ./uppsne-*.whl
"$uv" pip install --quiet --python env pytest hypothesis networkx
cd source
../env/bin/pytest -q -m "not slow" tests/files tests/core/test_{frames,ranking,erasure,encoder,profiles,storage}.py
