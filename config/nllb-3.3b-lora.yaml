# Adapts NLLB-3.3B with LoRA on one 8 GB card. The corpora are your own. Its memory is tested, but
# the real model has not been run, so take the rate as a starting point.
#
#   hf download facebook/nllb-200-3.3B --local-dir models/nllb-3.3b
#   onmt_train -config config/nllb-3.3b-lora.yaml -resume

# The frozen layers take one byte a weight. Without quant_layers they take two, and it needs 8GB.
memory_limit: 5.5GB
quant_layers: [linear_query, linear_keys, linear_values, final_linear, w_1, w_2]
lora_layers: [linear_query, linear_values]
lora_rank: 16
lora_alpha: 32
lora_dropout: 0.1
optim: adam
learning_rate: 0.0003
save_model: run/nllb-lora/model

train_from: models/nllb-3.3b
transforms: [pretrained]
src_lang: eng_Latn
tgt_lang: deu_Latn

data:
  domain:
    path_src: data/domain/train.en
    path_tgt: data/domain/train.de
  valid:
    path_src: data/domain/valid.en
    path_tgt: data/domain/valid.de
src_seq_length: 200
tgt_seq_length: 200

gpu_ranks: [0]
model_dtype: bf16
batch_type: tokens
batch_size: 4096
valid_batch_size: 4096
normalization: tokens
max_grad_norm: 1
label_smoothing: 0.1

train_steps: 10000
valid_steps: 200
early_stopping: 4
early_stopping_criteria: [BLEU]
seed: 1
save_checkpoint_steps: 1000
keep_checkpoint: 1

translate:
  src: data/domain/test.en
  output: run/nllb-lora/test.de
