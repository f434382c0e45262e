# Transformer-Tiny of Wu et al. (2021), "Good for Misconceived Reasons", on tokenised Multi30k.
# Their score is on lower-cased tokens, so it cannot be compared with that of multi30k.yaml.
#
#   data/get-multi30k.sh
#   onmt_train -config config/multi30k-tiny.yaml -resume
#   onmt_average_models -models $(ls -t run/tiny/model_step_* | head) -output run/tiny/mean.safetensors
#   onmt_translate -config config/multi30k-tiny.yaml -model run/tiny/mean.safetensors
#   sacrebleu data/multi30k/tokenized/test2016.de -i run/tiny/test2016.de -tok none --force
extends: base

data:
  multi30k:
    path_src: data/multi30k/tokenized/train.en
    path_tgt: data/multi30k/tokenized/train.de
  valid:
    path_src: data/multi30k/tokenized/val.en
    path_tgt: data/multi30k/tokenized/val.de

transforms: [bpe]
src_subword_model: run/tiny/merges.txt
learn_subwords_size: 10000
src_vocab: run/tiny/vocab.txt
share_vocab: true

layers: 4
hidden_size: 128
heads: 4
transformer_ff: 256
post_norm: true
add_qkvbias: true
add_ffnbias: true
share_embeddings: true
share_decoder_embeddings: true
dropout: 0.3
attention_dropout: 0
ffn_dropout: 0
embedding_init_std: 0.088   # As in fairseq, which they used: 1 once it is scaled.

seed: 1
batch_size: 4096
accum_count: 2
adam_beta2: 0.98
warmup_steps: 2000
learning_rate: 2.53         # The rate then peaks at 0.005.
max_grad_norm: 25
train_steps: 8000

save_model: run/tiny/model
save_checkpoint_steps: 60   # About an epoch.
keep_checkpoint: 10
valid_steps: 300
valid_metrics: [BLEU]
report_every: 100

translate:
  src: data/multi30k/tokenized/test2016.en
  output: run/tiny/test2016.de
