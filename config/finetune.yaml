# Adapts a pretrained English-German model to one domain, on one small GPU. The corpora are yours.
#
#   onmt_train -config config/finetune.yaml
#   onmt_translate -config config/finetune.yaml

# The model supplies the architecture, the tokeniser, the dropout and the search settings.
train_from: google-t5/t5-small

# These choose T5's prompt, or a multilingual model's tags.
src_lang: en
tgt_lang: de

data:
  # Raw text, one segment a line.
  domain:
    path_src: data/domain/train.en
    path_tgt: data/domain/train.de
    weight: 2
  # A third of the lines come from general text, so that the model does not forget the rest.
  general:
    path_src: data/general/train.en
    path_tgt: data/general/train.de
    weight: 1
  # Scored before the first update too, which gives the figure to beat.
  valid:
    path_src: data/domain/valid.en
    path_tgt: data/domain/valid.de
  # Its scores show how much is forgotten.
  valid_general:
    path_src: data/general/valid.en
    path_tgt: data/general/valid.de

# Longer pairs are left out, and counted.
src_seq_length: 200
tgt_seq_length: 200

# A batch that does not fit is split, so these need no tuning for the card. Without a GPU, the
# CPU is used, and is faster in fp32 unless it has bf16 arithmetic.
device: auto
model_dtype: bf16
batch_type: tokens
batch_size: 4096
valid_batch_size: 4096
normalization: tokens

# The rate is small and constant, since the model is only to be nudged: 0.00005, or 0.0003 for LoRA.
optim: adam
adam_beta2: 0.98
max_grad_norm: 1
label_smoothing: 0.1

# For a model too large to train whole, train adapters instead:
# lora_layers: [linear_query, linear_keys, linear_values, final_linear, w_1, w_2]
# lora_rank: 16
# lora_alpha: 32
# lora_dropout: 0.1

# Stop once four validations in a row have not raised BLEU. The best checkpoint is kept.
train_steps: 20000
valid_steps: 200
early_stopping: 4
early_stopping_criteria: [BLEU]

seed: 1
save_model: run/finetune/model
save_checkpoint_steps: 1000
keep_checkpoint: 2

translate:
  src: data/domain/test.en
  output: run/finetune/test.de
