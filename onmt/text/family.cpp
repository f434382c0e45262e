#include "onmt/text/family.h"

#include <fmt/format.h>

#include <algorithm>

#include "onmt/base/error.h"
#include "onmt/options/yaml.h"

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
       .tags = Family::Tags::target_in_source,
       .tag_open = ">>",
       .tag_close = "<<",
       .folder = {.model_types = {"marian"},
                  .tokenizer_classes = {"Marian"},
                  .subword_files = {"source.spm", "target.spm"},
                  .activation = "gelu",
                  .model_options = {{"position_encoding_type", "SinusoidalMarian"},
                                    {"post_norm", "true"}}}},
      {.name = "m2m100",
       .tags = Family::Tags::on_each_side,
       .tag_open = "__",
       .tag_close = "__",
       .folder = {.model_types = {"m2m_100"},
                  .telltale = "vocab.json",
                  .tokenizer_classes = {"M2M100", "Nllb"},
                  .subword_files = {"sentencepiece.bpe.model", "sentencepiece.bpe.model"},
                  .unlisted_languages = m2m100_languages,
                  .activation = "relu",
                  .scales_embeddings = true,
                  .model_options = {{"position_encoding_type", "SinusoidalM2M100"},
                                    {"add_generator_bias", "false"},
                                    {"post_norm", "false"}}}},
      {.name = "nllb",
       .tags = Family::Tags::on_each_side,
       .is_language = is_language_and_script,
       .keeps_last_space = true,
       .folder = {.model_types = {"m2m_100"},
                  .tokenizer_classes = {"M2M100", "Nllb"},
                  .ids_follow_fairseq = true,
                  .subword_files = {"sentencepiece.bpe.model", "sentencepiece.bpe.model"},
                  .activation = "relu",
                  .scales_embeddings = true,
                  .model_options = {{"position_encoding_type", "SinusoidalM2M100"},
                                    {"add_generator_bias", "false"},
                                    {"post_norm", "false"}}}},
      {.name = "bart",
       .starts_with_marker = true,
       .is_byte_level = true,
       .unit = TextUnit::article,
       .folder = {.model_types = {"bart"},
                  .tokenizer_classes = {"Bart", "Roberta"},
                  .activation = "gelu",
                  .model_options = {{"position_encoding_type", "Learned"},
                                    {"post_norm", "true"},
                                    {"embedding_norm", "true"}}}},
      {.name = "t5",
       .tags = Family::Tags::in_prompt,
       .tag_open = "<2",
       .tag_close = ">",
       .overflows_fp16 = true,
       .folder = {.model_types = {"t5", "mt5"},
                  .layout = Family::Layout::t5,
                  .tokenizer_classes = {"T5", "MT5"},
                  .subword_files = {"spiece.model", "spiece.model"},
                  .activation = "relu",
                  .model_options = {{"layer_norm", "rms"},
                                    {"scale_attention", "false"},
                                    {"share_relative_bias", "true"},
                                    {"add_generator_bias", "false"}}}}};
  return kAll;
}

const Family& family_named(std::string_view name) {
  const auto found = std::ranges::find(families(), name, &Family::name);
  if (found != families().end()) return *found;
  throw InputError(fmt::format("the model prepares its text with '{}', which this version lacks",
                               excerpt(name)));
}

}  // namespace onmt
