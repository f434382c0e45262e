# What `make quickstart` runs: a small Transformer on the generated sample, in under a minute.
extends: tiny

data:
  sample:
    path_src: data/sample/train.en
    path_tgt: data/sample/train.de
  valid:
    path_src: data/sample/valid.en
    path_tgt: data/sample/valid.de

# onmt_train learns the subword model and the vocabulary, since these files do not exist yet.
transforms: [sentencepiece]
src_subword_model: run/quickstart/subwords.model
learn_subwords_size: 500
src_vocab: run/quickstart/vocab.txt
share_vocab: true

layers: 2
hidden_size: 64
transformer_ff: 256
share_embeddings: true
share_decoder_embeddings: true

seed: 1
batch_size: 1024
warmup_steps: 200
train_steps: 800
valid_steps: 400
valid_metrics: [BLEU]
report_every: 200
save_model: run/quickstart/model

translate:
  src: data/sample/test.en
  output: run/quickstart/test.de
