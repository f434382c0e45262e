#!/usr/bin/env bash
# Usage: pack-dependencies.sh ENVIRONMENT ARCHIVE
# Packs all that the build needs besides LibTorch, as a prefix that can travel to an offline host.
set -euo pipefail
archive=$(realpath "$2")
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
checkout=$(realpath "$(dirname "$0")/..")
cd "$1"

libraries=(boost_context boost_program_options cmark-gfm cmark-gfm-extensions
  bz2 fmt gmock gmock_main gtest gtest_main hwy hwy_contrib hwy_test iconv icui18n icuuc lz4 pcre2-8
  protobuf-lite sentencepiece sentencepiece_train spdlog stdc++ xml2 xxhash yaml-cpp z zstd)
files=(include/{absl,fmt,gmock,google,gtest,hwy,nlohmann,libxml2,spdlog,unicode,yaml-cpp}
  include/{httplib,iconv,pcre2,sentencepiece_{model.pb,processor,trainer},xxhash,zconf,zlib}.h
  include/cmark-gfm*.h include/curl include/archive{,_entry}.h lib/libarchive.a lib/liblzma.so.*
  lib/cmake/{fmt,GTest,hwy,spdlog,yaml-cpp} share/cmake/nlohmann_json)

# All of Boost's headers would be 180 MB, so only those that ours lead to are taken.
mapfile -t boost < <(grep -rh '^#include <boost/' "$checkout"/{onmt,tests} |
  bin/clang++ -std=c++20 -Iinclude -M -x c++ - | grep -o 'include/boost/[^ ]*')
files+=("${boost[@]}" include/boost/{config,smart_ptr})  # These two differ by compiler.

# The libraries, and what they need in turn. That includes a newer C++ runtime than g++ 12 has.
for library in "${libraries[@]}"; do
  files+=(lib/lib"$library".so*)
  for needed in $(ldd "lib/lib$library.so" | awk '$2 == "=>" && $1 !~ /gcc_s/ { print $1 }'); do
    [[ ! -e lib/$needed ]] || files+=("lib/$needed" "$(realpath --relative-to=. "lib/$needed")")
  done
done

printf '%s\n' "${files[@]}" | sort -u | xargs cp -a --parents --target-directory="$prefix"
strip --strip-unneeded "$(realpath "$prefix/lib/libstdc++.so")"
tar --create --gzip --file "$archive" --directory "$prefix" include lib share
