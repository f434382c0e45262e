# The first half of multi30k-best.yaml, which has the commands: 2.35M parameters learn tokenised
# Multi30k in both directions.
extends: tiny

data:
  multi30k:
    path_src: data/multi30k/tokenized/train.en
    path_tgt: data/multi30k/tokenized/train.de
  valid:
    path_src: data/multi30k/tokenized/val.en
    path_tgt: data/multi30k/tokenized/val.de
both_directions: true

transforms: [bpe]
src_subword_model: run/best/merges.txt
learn_subwords_size: 6000
src_vocab: run/best/vocab.txt
share_vocab: true

layers: 4
transformer_ff: 384
share_embeddings: true
share_decoder_embeddings: true
embedding_init_std: 0.088
dropout: 0.2
attention_dropout: 0.1
ffn_dropout: 0

seed: 1
optim: adamw
weight_decay: 0.1
learning_rate: 2
warmup_steps: 1000
batch_size: 4096
train_steps: 5500
max_grad_norm: 1
average_decay: 0.002

save_model: run/best/both
save_checkpoint_steps: 500
keep_checkpoint: 2
valid_steps: 1000
bleu_tokenize: none
valid_metrics: [BLEU]
report_every: 100

translate:
  src: data/multi30k/tokenized/val.en
  output: run/best/val.de
