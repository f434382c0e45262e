# Transformer Big on WMT14 English-German, for one 24 GB GPU.
#
#   onmt_train -config config/big.yaml -dry_run    # Will it fit? Needs no GPU and no corpus.
#   data/get-wmt.sh
#   onmt_train -config config/big.yaml -resume     # The same command starts and continues the run.
#   onmt_translate -config config/big.yaml
#
# Paths start at the folder that you run from. Any key can be overridden by a flag of its name.

# ---- Text: raw UTF-8, one sentence a line. It is shuffled for you.
data:
  wmt:
    path_src: data/wmt/train.en
    path_tgt: data/wmt/train.de
  valid:                          # This name is reserved for the validation set.
    path_src: data/wmt/valid.en
    path_tgt: data/wmt/valid.de

# Words are cut into 32,000 pieces that both languages share. If the two files below are missing,
# they are learnt before the first step. Every checkpoint holds a copy of both.
transforms: [sentencepiece]
src_subword_model: run/wmt/subwords.model
learn_subwords_size: 32000
src_vocab: run/wmt/vocab.txt
share_vocab: true
src_seq_length: 256               # Longer pairs are dropped, and counted in the log.
tgt_seq_length: 256

# ---- The model: about 210 million parameters.
encoder_type: transformer
decoder_type: transformer
layers: 6                         # In the encoder, and again in the decoder.
hidden_size: 1024
heads: 16
transformer_ff: 4096
position_encoding: true
share_embeddings: true            # One table for source, target
share_decoder_embeddings: true    # and output layer.
param_init_glorot: true
dropout: 0.3                      # 0.1 suits tens of millions of pairs.
attention_dropout: 0.1

# ---- The device.
gpu_ranks: [0]
model_dtype: bf16                 # Use fp16 on cards older than Ampere.
memory_limit: 22GB                # A batch that needs more is split, and learnt all the same.

# ---- An update is batch_size x accum_count tokens, padding included. That product decides what is
# ---- learnt; leave it alone when you change cards, and change memory_limit instead.
batch_type: tokens
batch_size: 16384
accum_count: 2
valid_batch_size: 16384
normalization: tokens
label_smoothing: 0.1

optim: adam
adam_beta2: 0.998
max_grad_norm: 0                  # No clipping.
decay_method: noam                # The rate rises for warmup_steps, to 0.0007, and then falls.
learning_rate: 2
warmup_steps: 8000
train_steps: 100000
average_decay: 0.0005             # Validate and save a moving average of the weights.
seed: 1

# ---- Checking and saving.
valid_steps: 5000
valid_metrics: [BLEU]
save_checkpoint_steps: 5000
keep_checkpoint: 5                # Besides the best. Each takes 3.4 GB.
save_model: run/big/model
report_every: 100

# ---- For onmt_translate, which takes the run's best checkpoint.
translate:
  src: data/wmt/test.en
  output: run/big/test.de
  gpu: 0
  beam_size: 4
