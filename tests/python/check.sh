#!/usr/bin/env bash
# Usage: check.sh BUILD_ENV WHEEL_OR_URL [PYTEST_ARGUMENT...]
# Installs pyonmt in a fresh virtual environment outside the checkout, and tests it there.
set -euo pipefail
build_env=$(realpath "$1") package=$2 tests=$(realpath "$(dirname "$0")")
[[ ! -f $package ]] || package=$(realpath "$package")
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$build_env/bin/python" -m venv venv
# pip would take minutes to unpack torch again. uv links it from its cache.
torch=$("$build_env/bin/uv" pip freeze --quiet --python "$build_env" | grep '^torch==')
"$build_env/bin/uv" pip install --quiet --python venv "$torch" 'pytest==9.*' 'mypy==2.3.*'
venv/bin/pip install --quiet "$package"

# The build's tools are out of reach, and Python's caches stay out of the checkout.
env -i HOME="$work" HF_HUB_OFFLINE=1 PATH="$work/venv/bin:/usr/bin:/bin" PYTHONPYCACHEPREFIX="$work/cache" \
  pytest -p no:cacheprovider "$tests" "$@"
