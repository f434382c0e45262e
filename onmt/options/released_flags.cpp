#include "onmt/options/released_flags.h"

#include <fmt/format.h>

namespace onmt {

bool is_released_flag(std::string_view name) {
  constexpr std::string_view kNames =
      " "
      "accum_count accum_steps adam_beta1 adam_beta2 adam_eps add_ffnbias add_qkvbias align_words "
      "alignment_heads alignment_layer alpha attention_dropout attention_window attn_debug "
      "attn_maps average_decay average_every avg_raw_probs ban_unk_token bash_completion "
      "batch_size batch_size_multiple batch_type beam_size beta block_ngram_repeat bucket_size "
      "config coverage_penalty data dec_hid_size dec_layers decay_method decay_steps "
      "decoder_start_token default_specials device dropout dropout_steps dry_run dump_preds "
      "dump_samples early_stopping early_stopping_criteria embedding_init_std embedding_norm "
      "enc_hid_size enc_layers ffn_dropout format fp32 freeze_decoder freeze_encoder "
      "freeze_word_vecs_dec freeze_word_vecs_enc full_context_alignment gold_align gpu gpu_ranks "
      "heads help hidden_size ignore_when_blocking keep_checkpoint label_smoothing lambda_align "
      "layer_dropout layer_norm layers learn_subwords learn_subwords_size learning_rate "
      "learning_rate_decay length_penalty log_file lora_alpha lora_dropout lora_embedding "
      "lora_layers lora_rank master_ip master_port max_grad_norm max_length max_length_ratio "
      "max_positions max_relative_positions memory_limit merge_batches min_length model "
      "model_dtype models multiquery n_best n_sample norm_eps normalization num_kv num_threads "
      "optim output override_opts overwrite param_init param_init_glorot path_align path_src "
      "path_tgt path_tsv phrase_table pos_ffn_activation_fn position_encoding "
      "position_encoding_type post_norm precision quantization random_sampling_temp "
      "random_sampling_topk random_sampling_topp relative_positions_buckets replace_unk "
      "report_align report_every report_time reset_optim resume rotary_dim rotary_interleave "
      "rotary_theta runs save_checkpoint_steps save_config save_data save_model scale_embeddings "
      "score_only seed share_decoder_embeddings share_embeddings share_vocab single_pass "
      "skip_empty_level src src_lang src_onmttok_kwargs src_prefix src_seq_length "
      "src_seq_length_trunc src_subword_alpha src_subword_model src_subword_nbest "
      "src_subword_type src_subword_vocab src_suffix src_vocab src_vocab_size src_vocab_threshold "
      "src_word_vec_size src_words_min_frequency start_decay_steps stepwise_penalty "
      "switchout_temperature tensorboard tensorboard_log_dir tf32 tgt tgt_file_prefix tgt_lang "
      "tgt_onmttok_kwargs tgt_prefix tgt_seq_length tgt_seq_length_trunc tgt_subword_alpha "
      "tgt_subword_model tgt_subword_nbest tgt_subword_type tgt_subword_vocab tgt_suffix "
      "tgt_vocab tgt_vocab_size tgt_vocab_threshold tgt_word_vec_size tgt_words_min_frequency "
      "threads timeout tokendrop_temperature tokenmask_temperature train_epochs train_from "
      "train_steps transformer_ff transforms update_vocab upper_corpus_ratio use_ckpting "
      "valid_batch_size valid_metrics valid_steps verbose version vocab_size_multiple "
      "warmup_steps weight weight_decay with_score word_vec_size world_size ";
  return kNames.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

}  // namespace onmt
