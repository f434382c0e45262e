#!/usr/bin/env bash
# What Locomotive and argos-train do, with our onmt_train in the place of OpenNMT-py's: train, average
# the .pt files in PyTorch, convert the mean with CTranslate2's converter, and resume from the newest.
#
# Usage: bench/opennmt-pipeline.sh [--brief] PYTHON [BIN]
# PYTHON needs OpenNMT-py 3.5.1 and CTranslate2, and BIN is the folder of our programs.
# With --brief it trains for a few steps, and does not judge the translations.
set -euo pipefail
every=100 lines=1000 least_equal=995
if [[ ${1:-} == --brief ]]; then
  every=2 lines=10 least_equal=0
  echo "A brief run, at tiny sizes: its figures mean nothing."
  shift
fi
root=$(realpath "$(dirname "$0")/..")
python=$(realpath -s "$(command -v "$1")")
bin=$(realpath "${2:-$root/build/bin}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ln -s "$root/data" data
export TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1 PYTHONWARNINGS=ignore

quietly() { "$@" >log 2>&1 || { cat log >&2; return 1; }; }
train() {
  quietly "$bin/onmt_train" -config "$root/config/quickstart.yaml" -valid_steps 1000 \
    -save_format pytorch -save_checkpoint_steps "$every" -keep_checkpoint 2 "$@"
}

train -save_model run/m -train_steps $((4 * every))
checkpoints=(run/m_step_*.pt)
echo "Trained; kept ${checkpoints[*]}"

quietly "$python" -m onmt.bin.average_models -models "${checkpoints[@]}" -output mean.pt
quietly "$python" -m ctranslate2.converters.opennmt_py --model_path mean.pt --output_dir ct2 \
  --unsafe_deserialization
quietly "$bin/onmt_average_models" -models "${checkpoints[@]}" -output mean.safetensors
head -n "$lines" data/sample/train.en >source
quietly "$bin/onmt_translate" -model mean.safetensors -src source -output ours -beam_size 1 \
  -max_length 100 -max_length_ratio 0 -verbatim
"$python" - "$least_equal" <<'END'
import sys
from pathlib import Path

import ctranslate2
import sentencepiece

subwords = sentencepiece.SentencePieceProcessor("run/quickstart/subwords.model")
sources = subwords.encode(Path("source").read_text("utf-8").splitlines(), out_type=str)
results = ctranslate2.Translator("ct2").translate_batch(
    sources, beam_size=1, max_decoding_length=100, max_batch_size=64
)
theirs = [subwords.decode(result.hypotheses[0]) for result in results]
equal = sum(a == b for a, b in zip(Path("ours").read_text("utf-8").splitlines(), theirs))
print(f"Averaged and converted; {equal} of {len(theirs)} translations equal those of our own mean")
sys.exit(equal < int(sys.argv[1]))
END

train -save_model run/m -train_steps $((5 * every)) -train_from "${checkpoints[-1]}"
train -save_model straight/m -train_steps $((5 * every))
last=m_step_$((5 * every)).pt
"$python" - "$last" <<'END'
import sys

import torch

resumed, straight = (torch.load(f"{run}/{sys.argv[1]}") for run in ("run", "straight"))
for part in ("model", "generator"):
    assert all(torch.equal(value, straight[part][name]) for name, value in resumed[part].items())
print("Resumed from the newest .pt; the weights equal those of a run that never stopped")
END

cat >theirs.yaml <<'END'
data: {sample: {path_src: data/sample/train.en, path_tgt: data/sample/train.de}}
transforms: [sentencepiece]
src_subword_model: run/quickstart/subwords.model
tgt_subword_model: run/quickstart/subwords.model
src_vocab: run/quickstart/vocab.txt
share_vocab: true
num_workers: 0
bucket_size: 256
save_model: theirs/m
END
quietly "$python" -m onmt.bin.train -config theirs.yaml -train_from "run/$last" \
  -train_steps $((5 * every + 2))
echo "OpenNMT-py trained on from it, to $(ls theirs)"
