# Transformer Base on WMT14 English-German, for one GPU of 8 GB or more. big.yaml explains each key.
extends: base

data:
  wmt:
    path_src: data/wmt/train.en
    path_tgt: data/wmt/train.de
  valid:
    path_src: data/wmt/valid.en
    path_tgt: data/wmt/valid.de

transforms: [sentencepiece]
src_subword_model: run/wmt/subwords.model
learn_subwords_size: 32000
src_vocab: run/wmt/vocab.txt
share_vocab: true
src_seq_length: 256
tgt_seq_length: 256

share_embeddings: true
share_decoder_embeddings: true

gpu_ranks: [0]
model_dtype: bf16
accum_count: 8
train_steps: 100000
average_decay: 0.0005

seed: 1
valid_steps: 5000
valid_metrics: [BLEU]
keep_checkpoint: 10
save_model: run/base/model

translate:
  src: data/wmt/test.en
  output: run/base/test.de
  gpu: 0
  precision: bf16
  beam_size: 4
