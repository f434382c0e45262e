#!/usr/bin/env bash
# Usage: check.sh PREFIX
# Uses an installed tree as a user would: from another folder, and with a bare environment.
set -euo pipefail
prefix=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# The loader notes each library that it opens, also those that are opened late.
bare() {
  env -i PATH="$prefix/bin:/usr/bin:/bin" LD_DEBUG=libs LD_DEBUG_OUTPUT="$work/loaded" \
    OMP_NUM_THREADS=1 "$@"
}

echo "Training and translating"
cp -r "$prefix"/share/onmt/* .
bare onmt_train -config config/quickstart.yaml -train_steps 200
model=run/quickstart/model_step_200.safetensors
bare onmt_translate -model $model -src data/sample/test.en -output program.de -beam_size 4
(($(sort -u program.de | wc -l) > 10)) || fail "the translations hardly differ"

echo "Building and running the example"
cmake -S examples/embed -B embed -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
cmake --build embed
bare embed/embed $model <data/sample/test.en >example.de
# A line alone is rounded otherwise than in a batch, which can turn a near tie.
differing=$(paste program.de example.de | awk -F '\t' '$1 != $2' | wc -l)
((differing <= 2)) || fail "the example and onmt_translate disagree on $differing lines"
! bare embed/embed absent 2>error.txt || fail "the example ran without a model"
grep -q '^absent: ' error.txt || fail "the example did not catch the library's error"

echo "Completing flags"
for program in "$prefix"/bin/onmt_*; do
  name=$(basename "$program")
  [[ $(bare "$name" -version) == "$name "[0-9]* ]] || fail "$name has no version"
  # shellcheck source=/dev/null
  source "$prefix/share/bash-completion/completions/$name"
  completer=$(complete -p "$name" | sed -E 's/.*-F ([^ ]+).*/\1/')
  COMP_WORDS=("$name" -vers) COMP_CWORD=1 COMPREPLY=()
  "$completer" "$name" -vers "$name"
  [[ ${COMPREPLY[*]} == -version ]] || fail "$name completes -vers as '${COMPREPLY[*]}'"
done

echo "Finding licences"
for package in libtorch libabseil libprotobuf sleef mkl libarchive libstdcxx nlohmann_json; do
  grep -rqi copyright "$prefix/share/doc/onmt/licences/$package" || fail "$package has no licence"
done
empty=$(find "$prefix/share/doc/onmt/licences" -empty)
[[ -z $empty ]] || fail "these have no licence: $empty"

libraries=$(sed -n 's/.*calling init: \(\/.*\)/\1/p' loaded.* | xargs -d '\n' realpath | sort -u)
grep -q "^$prefix/.*libtorch_cpu" <<<"$libraries" || fail "LibTorch is not the installed copy"
strays=$(grep -vE "^($prefix/|(/usr)?/lib)|/lib(cuda|nvidia-.*)\.so" <<<"$libraries") &&
  fail "these libraries came from elsewhere: $strays"
echo "The installed tree works by itself."
