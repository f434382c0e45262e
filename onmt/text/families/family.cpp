#include "onmt/text/families/family.h"

#include <fmt/format.h>

#include <algorithm>

#include "onmt/base/error.h"
#include "onmt/options/yaml.h"
#include "onmt/text/families/bart.h"
#include "onmt/text/families/t5.h"

namespace onmt {
namespace {

std::string_view m2m100_languages(std::string_view variant) {
  if (variant == "wmt21") return "en ha is ja cs ru zh de";
  return "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl "
         "gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml "
         "mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th "
         "tl tn tr uk ur uz vi wo xh yi yo zh zu";
}

// As in deu_Latn.
bool is_language_and_script(std::string_view code) { return code.size() == 8 && code[3] == '_'; }

}  // namespace

std::span<const Family> families() {
  static const Family kAll[] = {
      {.name = "marian",
       .target_tag_leads_source = true,
       .tag_open = ">>",
       .tag_close = "<<",
       .folder = {.model_types = {"marian"},
                  .options_in = bart::options_in,
                  .tensor_names = bart::tensor_names,
                  .tokenizer_classes = {"Marian"},
                  .subword_files = {"source.spm", "target.spm"},
                  .has_vocab_json = true,
                  .activation = "gelu",
                  .model_options = {{"position_encoding_type", "SinusoidalMarian"},
                                    {"post_norm", "true"}}}},
      {.name = "m2m100",
       .tags_each_side = true,
       .tag_open = "__",
       .tag_close = "__",
       .folder = {.model_types = {"m2m_100"},
                  .telltale = "vocab.json",
                  .options_in = bart::options_in,
                  .tensor_names = bart::tensor_names,
                  .tokenizer_classes = {"M2M100", "Nllb"},
                  .subword_files = {"sentencepiece.bpe.model", "sentencepiece.bpe.model"},
                  .has_vocab_json = true,
                  .unlisted_languages = m2m100_languages,
                  .activation = "relu",
                  .scales_embeddings = true,
                  .model_options = {{"position_encoding_type", "SinusoidalM2M100"},
                                    {"add_generator_bias", "false"},
                                    {"post_norm", "false"}}}},
      {.name = "nllb",
       .tags_each_side = true,
       .is_language = is_language_and_script,
       .keeps_last_space = true,
       .folder = {.model_types = {"m2m_100"},
                  .options_in = bart::options_in,
                  .tensor_names = bart::tensor_names,
                  .tokenizer_classes = {"Nllb", "M2M100"},
                  .subword_files = {"sentencepiece.bpe.model", "sentencepiece.bpe.model"},
                  .ids_follow_fairseq = true,
                  .activation = "relu",
                  .scales_embeddings = true,
                  .model_options = {{"position_encoding_type", "SinusoidalM2M100"},
                                    {"add_generator_bias", "false"},
                                    {"post_norm", "false"}}}},
      {.name = "bart",
       .starts_with_bos = true,
       .is_byte_level = true,
       .unit = TextUnit::article,
       .folder = {.model_types = {"bart"},
                  .options_in = bart::options_in,
                  .tensor_names = bart::tensor_names,
                  .tokenizer_classes = {"Bart", "Roberta"},
                  .has_vocab_json = true,
                  .activation = "gelu",
                  .model_options = {{"position_encoding_type", "Learned"},
                                    {"post_norm", "true"},
                                    {"embedding_norm", "true"}}}},
      {.name = "t5",
       .has_prompt = true,
       .tag_open = "<2",
       .tag_close = ">",
       .overflows_fp16 = true,
       .folder = {.model_types = {"t5", "mt5"},
                  .options_in = t5::options_in,
                  .tensor_names = t5::tensor_names,
                  .has_one_table = true,
                  .tokenizer_classes = {"T5", "MT5"},
                  .subword_files = {"spiece.model", "spiece.model"},
                  .has_sentinels = true,
                  .activation = "relu",
                  .model_options = {{"layer_norm", "rms"},
                                    {"scale_attention", "false"},
                                    {"share_relative_bias", "true"},
                                    {"add_generator_bias", "false"}}}}};
  return kAll;
}

std::string Family::Folder::activation_in(const JsonFile& config, const char* key,
                                          const OptionValues& ours_by_theirs) const {
  const auto name = config.get<std::string>(key, std::string(activation));
  if (const auto found = ours_by_theirs.find(name); found != ours_by_theirs.end())
    return found->second;
  throw InputError({config.path()},
                   fmt::format("the {} '{}' is not supported", key, excerpt(name)));
}

const Family& family_named(std::string_view name) {
  const auto found = std::ranges::find(families(), name, &Family::name);
  if (found != families().end()) return *found;
  throw InputError(fmt::format("the model prepares its text with '{}', which this version lacks",
                               excerpt(name)));
}

}  // namespace onmt
