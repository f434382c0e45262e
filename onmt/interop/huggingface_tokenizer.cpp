#include "onmt/interop/huggingface_tokenizer.h"

#include <fmt/format.h>

#include "onmt/interop/export.h"
#include "onmt/interop/tokenizer_json.h"

namespace onmt {
namespace {

// M2M100's tokeniser numbers its languages from the end of vocab.json, and knows no others.
Tokens::const_iterator first_m2m100_tag(const TextModel& text) {
  const Tokens& tags = text.subwords.src.pretrained->language_tags;
  return std::ranges::find_first_of(text.vocabularies.src.tokens(), tags);
}

bool has_grown_past_m2m100(const TextModel& text) {
  const Tokens& all = text.vocabularies.src.tokens();
  const auto is_token = [](const std::string& token) { return !token.starts_with(kFillerToken); };
  const auto listed = split_words(family_named("m2m100").folder.unlisted_languages(""));
  return !text.subwords.src.whole_words.empty() ||
         std::count_if(first_m2m100_tag(text), all.end(), is_token) != std::ssize(listed);
}

class TokenizerExporter {
 public:
  TokenizerExporter(const TextModel& text, const Tokens& tags)
      : text_(text), spec_(text.subwords.src), vocabulary_(text.vocabularies.src) {
    // MADLAD pads with <s>.
    const Tokens paddings{"<pad>", std::string(kPaddingToken), std::string(kStartToken)};
    const auto padding = std::ranges::find_if(
        paddings, [&](const std::string& token) { return vocabulary_.find(token).has_value(); });
    result_.padding = padding == paddings.end() ? kEndToken : std::string_view(*padding);
    settings_ = {{"unk_token", kUnknownToken},
                 {"eos_token", kEndToken},
                 {"pad_token", result_.padding},
                 {"clean_up_tokenization_spaces", false}};

    for (const std::string& word : spec_.whole_words) add(word, AddedToken::Kind::word);
    for (const std::string& tag : tags) add(tag, AddedToken::Kind::tag);
    Tokens silent = silent_tokens(text);
    silent.insert(silent.end(), {std::string(kUnknownToken), std::string(kStartToken),
                                 std::string(kEndToken), result_.padding});
    for (const std::string& token : silent) add(token, AddedToken::Kind::special);
  }

  ExportedTokenizer run() && {
    const std::string_view family = text_.is_pretrained() ? spec_.pretrained->family->name : "";
    if (family == "marian") {
      as_marian();
    } else if (family == "m2m100") {
      as_m2m100();
    } else if (family == "bart") {
      as_bart();
    } else {
      as_tokenizer_json(family);
    }
    for (const AddedToken& token : added_) {
      nlohmann::json entry = token.to_json();
      entry.erase("id");
      settings_["added_tokens_decoder"][std::to_string(token.id)] = entry;
    }
    result_.files["tokenizer_config.json"] = json_text(settings_);
    return std::move(result_);
  }

 private:
  void add(const std::string& token, AddedToken::Kind kind) {
    const std::optional<TokenId> id = vocabulary_.find(token);
    if (id && std::ranges::count(added_, *id, &AddedToken::id) == 0)
      added_.push_back({token, *id, kind});
  }

  // The one that is set, or else any, since the tokeniser cannot start without.
  std::string source_language() const {
    const PretrainedText& pretrained = *spec_.pretrained;
    const std::string& chosen = text_.steps.language.src;
    return chosen.empty() ? std::string(pretrained.language_of(pretrained.language_tags.front()))
                          : chosen;
  }

  void set_languages() {
    settings_["src_lang"] = source_language();
    if (!text_.steps.language.tgt.empty()) settings_["tgt_lang"] = text_.steps.language.tgt;
    settings_["additional_special_tokens"] = spec_.pretrained->language_tags;
  }

  void as_marian() {
    const bool is_separate = text_.vocabularies.src != text_.vocabularies.tgt;
    settings_.update({{"tokenizer_class", "MarianTokenizer"}, {"separate_vocabs", is_separate}});
    result_.files = {{"source.spm", spec_.model},
                     {"target.spm", text_.subwords.tgt.model},
                     {"vocab.json", json_text(ids_by_token(vocabulary_.tokens()))}};
    if (is_separate)
      result_.files["target_vocab.json"] = json_text(ids_by_token(text_.vocabularies.tgt.tokens()));
  }

  void as_m2m100() {
    settings_["tokenizer_class"] = "M2M100Tokenizer";
    set_languages();
    result_.takes_languages = true;
    const std::span pieces(vocabulary_.tokens().begin(), first_m2m100_tag(text_));
    result_.files = {{"sentencepiece.bpe.model", spec_.model},
                     {"vocab.json", json_text(ids_by_token(pieces))}};
  }

  void as_bart() {
    settings_["tokenizer_class"] = "BartTokenizer";
    const char* header = spec_.model.starts_with("#version") ? "" : "#version: 0.2\n";
    result_.files = {{"merges.txt", header + spec_.model},
                     {"vocab.json", json_text(ids_by_token(vocabulary_.tokens()))}};
  }

  // For NLLB, T5, and models that were trained here.
  void as_tokenizer_json(std::string_view family) {
    TokenizerJson tokenizer{.model = parts_of(spec_.model), .added = added_};
    tokenizer.keeps_last_space =
        text_.is_pretrained() && spec_.pretrained->family->keeps_last_space;
    if (family == "nllb") tokenizer.before.push_back(source_language());
    if (text_.is_pretrained() || text_.steps.has(TransformKind::suffix))
      tokenizer.after = split_words(text_.is_pretrained() ? kEndToken : text_.steps.suffix.src);
    result_.files["tokenizer.json"] = json_text(tokenizer.to_json(vocabulary_));

    // A family's own class takes only the pieces from that file, and knows the rest by itself.
    constexpr TokenId kUnknownInT5 = 2;
    const bool is_usual = family == "nllb"
                              ? tokenizer.unmergeable_symbols().empty()
                              : family == "t5" && vocabulary_.unknown() == kUnknownInT5;
    settings_["tokenizer_class"] = !is_usual          ? "PreTrainedTokenizerFast"
                                   : family == "nllb" ? "NllbTokenizer"
                                                      : "T5Tokenizer";
    settings_["model_input_names"] = Tokens{"input_ids", "attention_mask"};
    if (family.empty()) return;
    result_.files[spec_.pretrained->family->folder.subword_files.src] = spec_.model;
    if (family == "nllb") {
      set_languages();
      result_.takes_languages = is_usual;
    } else {
      settings_["extra_ids"] = 0;  // Its sentinels are among the added tokens.
    }
  }

  const TextModel& text_;
  const SubwordSpec& spec_;
  const Vocabulary& vocabulary_;
  std::vector<AddedToken> added_;
  nlohmann::json settings_;
  ExportedTokenizer result_;
};

}  // namespace

Tokens tokenizer_obstacles(const TextModel& text) {
  const Steps& steps = text.steps;
  const Family* family = text.is_pretrained() ? text.subwords.src.pretrained->family : nullptr;
  Tokens obstacles = beyond_sentencepiece(text);
  const auto add_if = [&](bool applies, const char* what) {
    if (applies) obstacles.emplace_back(what);
  };
  const bool is_one = text.vocabularies.src == text.vocabularies.tgt &&
                      text.subwords.src.model == text.subwords.tgt.model;
  add_if(!is_one && (family == nullptr || family->name != "marian"), "share_vocab: false");
  add_if(steps.has(TransformKind::prefix) && !steps.prefix.tgt.empty(), "tgt_prefix");
  if (steps.has(TransformKind::suffix)) {
    const bool is_marker = family == nullptr && steps.suffix.src == kEndToken &&
                           steps.follows_subwords(TransformKind::suffix);
    add_if(!steps.suffix.src.empty() && !is_marker, "src_suffix");
    add_if(!steps.suffix.tgt.empty(), "tgt_suffix");
  }
  add_if(family != nullptr && family->name == "m2m100" && has_grown_past_m2m100(text),
         "other tokens or languages than M2M100's tokeniser has");
  return obstacles;
}

ExportedTokenizer export_tokenizer(const TextModel& text, const Tokens& tags) {
  return TokenizerExporter(text, tags).run();
}

}  // namespace onmt
