# Teaches SmolLM2-135M to translate Multi30k's captions, with LoRA, on a CPU. config/multi30k.yaml says
# where the corpus comes from.
#
#   onmt_train -config config/smollm2-lora.yaml -resume
#   onmt_translate -config config/smollm2-lora.yaml

train_from: HuggingFaceTB/SmolLM2-135M-Instruct

# Every pair is computed with its prompt, so a short one trains faster. The checkpoints keep it.
prompt: "{src_lang}: {src}\n{tgt_lang}:"
src_lang: en
tgt_lang: de

data:
  train:
    path_src: data/multi30k/train.en
    path_tgt: data/multi30k/train.de
  valid:
    path_src: data/multi30k/val.en
    path_tgt: data/multi30k/val.de
src_seq_length: 80
tgt_seq_length: 80

lora_layers: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]
lora_rank: 32
lora_alpha: 64

batch_type: sents
batch_size: 12
normalization: tokens
optim: adam
adam_beta2: 0.98
learning_rate: 0.001
max_grad_norm: 1
average_decay: 0.02

seed: 1
train_steps: 500
valid_steps: 500
save_model: run/smollm2-lora/model
save_checkpoint_steps: 100
keep_checkpoint: 2

translate:
  src: data/multi30k/test2016.en
  output: run/smollm2-lora/test2016.de
