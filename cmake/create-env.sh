#!/usr/bin/env bash
# Usage: create-env.sh FLAVOR PREFIX
# Creates the pinned environment, unless PREFIX already holds exactly these packages.
set -euo pipefail
flavor=$1 prefix=$2 here=$(dirname "$0")

lists=("$here/env-$flavor.txt")
[[ $flavor == clients ]] || lists=("$here/env-common.txt" "${lists[@]}")
wanted=$(grep -hv '^#' "${lists[@]}")
if [[ $flavor == cuda ]]; then
  release=${CUDA_RELEASE:-$("$here/cuda-release.sh")}
  wanted+=$'\n'"libtorch=2.10.0=cuda${release/./}_mkl*"$'\n'"cuda-version=$release"
  # Lets the CUDA flavour be built on a machine without a driver.
  export CONDA_OVERRIDE_CUDA=$release
fi
[[ -f $prefix/packages.txt && $(<"$prefix/packages.txt") == "$wanted" ]] && exit 0

tool=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "The build needs micromamba, mamba or conda on PATH; none of them needs root." >&2
  echo "To use libraries that you already have instead, see docs/contributing.md." >&2
  exit 1
}
echo "Creating the $flavor environment in $prefix" >&2
mapfile -t packages <<<"$wanted"
rm -rf "$prefix"
"$tool" create --yes --quiet --prefix "$prefix" \
  --override-channels --channel conda-forge "${packages[@]}"
echo "$wanted" >"$prefix/packages.txt"
