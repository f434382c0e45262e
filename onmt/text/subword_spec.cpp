#include "onmt/text/subword_spec.h"

#include <filesystem>

#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/base/mapped_file.h"
#include "onmt/text/family_tokenizer.h"
#include "onmt/text/tokenizer/onmt_tokenizer.h"
#include "onmt/text/vocabulary_file.h"

namespace onmt {
namespace {

constexpr std::size_t kMaxModelBytes = 256 << 20;

// Merges are text, and may have been saved in any of its forms. A SentencePiece model is a protocol
// buffer, whose first tag happens to be a line feed.
std::string read_model(const std::string& path) {
  if (!std::filesystem::exists(path)) {
    throw InputError({path},
                     "there is no such subword model; onmt_build_vocab -learn_subwords makes one");
  }
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (bytes.starts_with('\n') && bytes.size() <= kMaxModelBytes) return std::string(bytes);
  return read_text_file(path, kMaxModelBytes);
}

TokenizerSettings tokenizer_settings(const std::string& kwargs, SubwordType type,
                                     bool is_restricted, Side side) {
  TokenizerSettings settings =
      TokenizerSettings::parse(kwargs, fmt::format("{}_onmttok_kwargs", side_name(side)));
  if (type == SubwordType::sentencepiece && is_restricted &&
      (settings.joiner_annotate || settings.spacer_new)) {
    throw InputError(
        fmt::format("{}_subword_vocab cannot restrict a SentencePiece model under joiner_annotate "
                    "or spacer_new; use "
                    "spacer_annotate alone",
                    side_name(side)));
  }
  return settings;
}

}  // namespace

void SubwordSpec::update(const TransformOptions::PerSide& options) {
  if (!options.subword_model.empty()) {
    // A model that update_vocab has added symbols to still stands for the file that it came from.
    std::string named = read_model(options.subword_model);
    if (named != model) cuts_marks = false;
    if (!is_sentencepiece() || named.empty() || !model.starts_with(named)) model = std::move(named);
    name = options.subword_model;
  }
  type = options.subword_type.value_or(type);
  kwargs = options.onmttok_kwargs.value_or(kwargs);
  if (options.subword_vocab.empty()) return;
  if (options.vocab_threshold > 0) {
    allowed = read_vocabulary_file(options.subword_vocab, options.vocab_threshold);
  } else {
    allowed.reset();
    log::warning("{} restricts no subwords without a vocab_threshold", options.subword_vocab);
  }
}

void SubwordSpec::check_tokenizer(const TransformOptions::PerSide& options, Side side) {
  tokenizer_settings(options.onmttok_kwargs.value_or("{}"),
                     options.subword_type.value_or(SubwordType::none),
                     !options.subword_vocab.empty() && options.vocab_threshold > 0, side);
}

std::shared_ptr<const SubwordModel> SubwordSpec::load(TransformKind kind, Side side) const {
  const auto require_model = [&] {
    if (!model.empty()) return;
    throw InputError(fmt::format(
        "a subword transform needs {}_subword_model, a file that is not empty", side_name(side)));
  };
  if (kind == TransformKind::pretrained) {
    if (pretrained) return make_family_tokenizer(*this);
    throw InputError("the transform pretrained needs a model that came from a Hugging Face folder");
  }
  if (kind != TransformKind::onmt_tokenize) {
    require_model();
    if (kind == TransformKind::bpe)
      return std::make_shared<Bpe>(model, name, allowed, "@@", whole_words);
    return std::make_shared<SentencePiece>(model, name, allowed);
  }

  const TokenizerSettings settings = tokenizer_settings(kwargs, type, allowed.has_value(), side);
  if (type == SubwordType::none) {
    if (!model.empty()) {
      log::warning("onmt_tokenize does not use {} unless {}_subword_type is set", name,
                   side_name(side));
    }
    if (settings.mode == TokenizerSettings::Mode::none) return nullptr;
    return std::make_shared<OnmtTokenizer>(settings);
  }
  require_model();
  if (type == SubwordType::bpe) {
    const std::string marker =
        settings.joiner_annotate && !settings.joiner_new ? settings.joiner : "";
    return std::make_shared<OnmtTokenizer>(
        settings, std::make_unique<Bpe>(model, name, allowed, marker, whole_words, !cuts_marks));
  }
  return std::make_shared<OnmtTokenizer>(settings,
                                         std::make_unique<SentencePiece>(model, name, allowed));
}

}  // namespace onmt
