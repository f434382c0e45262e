#!/usr/bin/env bash
# Usage: collect-licences.sh FOLDER FILE...
# Copies into FOLDER the licence texts of the conda packages or wheels that the files came from.
set -euo pipefail
shopt -s nullglob
folder=$1
shift
rm -rf "$folder"
mkdir -p "$folder"

# A top-level field of a conda package's record.
field() {
  sed -nE "s/^ {2,4}\"$2\": \"(.*)\",?\$/\1/p" "$1" | head -n 1
}

copy_from_conda() {
  local record=$1 prefix=${1%/conda-meta/*} into
  into=$folder/$(field "$record" name)
  mkdir -p "$into"
  # Most texts stay in conda's cache of packages, and some are installed.
  local texts=("$(field "$record" extracted_package_dir)"/info/licenses/*)
  while read -r path; do
    texts+=("$prefix/$path")
  done < <(grep -oE 'share/(licenses/|doc/[^/"]+/(licensing/|LICENCE))[^"]+' "$record" | sort -u)
  # GCC's runtime comes with its exception to the GPL, but not with the GPL. The linker has a copy.
  if [[ $(field "$record" license) == *GCC-exception* ]]; then
    for linker in "$prefix"/conda-meta/ld_impl_*.json; do
      texts+=("$(field "$linker" extracted_package_dir)"/info/licenses/COPYING[3])
    done
  fi
  if ((${#texts[@]} == 0)); then
    echo "No licence text for $(basename "$record" .json); was conda's cache cleaned?" >&2
    return
  fi
  cp -rL --no-preserve=mode --backup=numbered "${texts[@]}" "$into"
}

declare -A records
for file in "$@"; do
  file=$(realpath "$file")
  prefix=$(dirname "$file")
  while [[ $prefix != / && ! -d $prefix/conda-meta && $prefix != */site-packages ]]; do
    prefix=$(dirname "$prefix")
  done
  lists=("$prefix"/conda-meta/*.json "$prefix"/*.dist-info/RECORD)
  path=${file#"$prefix"/}
  if record=$(grep -lF -m 1 -e "\"$path\"" -e "$path,sha" /dev/null "${lists[@]}"); then
    records[${record%%$'\n'*}]=1
  else
    echo "No licence text for $file, which is in no conda package or wheel" >&2
  fi
done

for record in "${!records[@]}"; do
  if [[ $record == *.json ]]; then
    copy_from_conda "$record"
    echo "$(field "$record" name) $(field "$record" version): $(field "$record" license)"
  else
    wheel=$(basename "${record%.dist-info/RECORD}")
    mkdir -p "$folder/$wheel"
    find "${record%/RECORD}" -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' \) \
      -exec cp --backup=numbered -t "$folder/$wheel" {} +
    echo "$wheel"
  fi
done | sort >"$folder/packages.txt"
