#!/usr/bin/env bash
# Prints the newest CUDA release that LibTorch is built for and that this machine's driver runs.
# A machine without a driver builds for another one, and takes the newest.
set -euo pipefail

driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || driver=
driver=${driver%%$'\n'*}
major=${driver%%.*}

if [[ ! $major =~ ^[0-9]+$ ]] || ((major >= 580)); then
  echo 13.0
elif ((major >= 525)); then
  echo 12.9
else
  echo "The NVIDIA driver is version $driver, and LibTorch needs 525 or later." >&2
  echo "Upgrade the driver, or build for the CPU with FLAVOR=cpu." >&2
  exit 1
fi
