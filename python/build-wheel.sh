#!/usr/bin/env bash
# Usage: build-wheel.sh PYTHON BUILD LAYERS
# Writes PYTHON's wheel to BUILD/dist, from the ordinary build in LAYERS. This is `pip wheel .`, but
# it keeps torch and the compiled files in BUILD/wheel for the next time.
set -euo pipefail
python=$1 build=$2 layers=$3
env=$build/wheel/env

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || {
  echo "The wheel needs Python 3.10 or later; name one, as in make wheel PYTHON=python3.12" >&2
  exit 1
}
requirements=$("$python" -c 'import sys; print("#", sys.base_prefix, sys.implementation.cache_tag)'
  sed -nE '/^requires = \[/,/^\]/ s/^ *"(.*)",$/\1/p' pyproject.toml)

if [[ ! -f $env/requirements.txt || $(<"$env/requirements.txt") != "$requirements" ]]; then
  echo "Installing torch and the wheel's build tools in $env" >&2
  rm -rf "$build/wheel"
  "$python" -m venv "$env"
  # uv unpacks torch's 7 GB once, and links them into this environment and into the test's.
  "$env/bin/python" -m pip install --quiet 'uv==0.13.*'
  "$env/bin/uv" pip install --quiet --python "$env" 'cmake==4.*' ninja -r - <<<"$requirements"
  echo "$requirements" >"$env/requirements.txt"
fi

rm -f "$build"/dist/pyonmt-*.whl
# With a cache, pip would give its old wheel again if the checkout's name looks like name-version.
"$env/bin/python" -m pip wheel --verbose --no-cache-dir --no-build-isolation --no-deps \
  --wheel-dir "$build/dist" --config-settings build-dir="$build/wheel/build" \
  --config-settings cmake.define.ONMT_LAYERS="$layers" .
