# Our best small model for tokenised Multi30k. It fine-tunes the model of multi30k-both.yaml from
# English to German, with R-Drop. docs/benchmarks.md has its scores.
#
#   data/get-multi30k.sh
#   onmt_train -config config/multi30k-both.yaml -resume
#   onmt_train -config config/multi30k-best.yaml -resume
#   onmt_translate -config config/multi30k-best.yaml
#   onmt_score -ref data/multi30k/tokenized/test2016.de -hyp run/best/test2016.de -bleu_tokenize none
extends: multi30k-both.yaml

train_from: run/best/both_step_5500.safetensors
reset_optim: all
both_directions: false
consistency: rdrop
consistency_weight: 3
dropout: [0.2, 0.1]   # With R-Drop, a model this small underfits if dropout stays at 0.2.
dropout_steps: [0, 2000]

decay_method: noamwd
learning_rate: 1.1
warmup_steps: 1000
batch_size: 2048
start_decay_steps: 6000
decay_steps: 400
learning_rate_decay: 0.75
train_steps: 8000

save_model: run/best/model

translate:
  src: data/multi30k/tokenized/test2016.en
  output: run/best/test2016.de
  beam_rule: transformers   # OpenNMT's rule stops before the length penalty can favour a longer line.
  alpha: 1.6
