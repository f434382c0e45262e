#include "onmt/interop/huggingface_tokenizer.h"

#include <fmt/format.h>

#include "onmt/interop/export.h"
#include "onmt/interop/tokenizer_json.h"

namespace onmt {
namespace {

const Family* family_in(const TextModel& text) {
  return text.is_pretrained() ? text.subwords.src.pretrained->family : nullptr;
}

// Where no file lists the tags, the tokeniser numbers them from the end of vocab.json.
Tokens::const_iterator first_unlisted_tag(const TextModel& text) {
  const Tokens& all = text.vocabularies.src.tokens();
  if (family_in(text)->folder.unlisted_languages == nullptr) return all.end();
  return std::ranges::find_first_of(all, text.subwords.src.pretrained->language_tags);
}

bool has_grown_past_unlisted_tags(const TextModel& text) {
  const Tokens& all = text.vocabularies.src.tokens();
  const auto is_token = [](const std::string& token) { return !token.starts_with(kFillerToken); };
  const auto known = split_words(family_in(text)->folder.unlisted_languages(""));
  return !text.subwords.src.whole_words.empty() ||
         std::count_if(first_unlisted_tag(text), all.end(), is_token) != std::ssize(known);
}

bool has_files_for_each_side(const Family& family) {
  const auto [source, target] = family.folder.subword_files;
  return source != nullptr && std::string_view(source) != target;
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
    const Family* family = family_in(text_);
    if (family != nullptr) add_family_files(*family);
    if (family == nullptr || !family->folder.has_vocab_json) add_tokenizer_json(family);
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

  void add_family_files(const Family& family) {
    const Family::Folder& folder = family.folder;
    settings_["tokenizer_class"] = fmt::format("{}Tokenizer", folder.tokenizer_classes.front());
    if (family.is_byte_level) {
      result_.files["merges.txt"] =
          (spec_.model.starts_with("#version") ? "" : "#version: 0.2\n") + spec_.model;
    } else {
      for (const Side side : kSides)
        result_.files[folder.subword_files[side]] = text_.subwords[side].model;
    }
    if (folder.has_vocab_json)
      result_.files["vocab.json"] = json_text(
          ids_by_token(std::span(vocabulary_.tokens().begin(), first_unlisted_tag(text_))));
    const bool is_separate = text_.vocabularies.src != text_.vocabularies.tgt;
    if (has_files_for_each_side(family)) settings_["separate_vocabs"] = is_separate;
    if (is_separate)
      result_.files["target_vocab.json"] = json_text(ids_by_token(text_.vocabularies.tgt.tokens()));
    if (folder.has_sentinels) settings_["extra_ids"] = 0;  // They are among the added tokens.
    if (!family.tags_each_side) return;
    settings_["src_lang"] = source_language();
    if (!text_.steps.language.tgt.empty()) settings_["tgt_lang"] = text_.steps.language.tgt;
    settings_["additional_special_tokens"] = spec_.pretrained->language_tags;
    result_.takes_languages = true;
  }

  // A model that was trained here has no family.
  void add_tokenizer_json(const Family* family) {
    TokenizerJson tokenizer{.model = parts_of(spec_.model), .added = added_};
    tokenizer.keeps_last_space = family != nullptr && family->keeps_last_space;
    if (family != nullptr && family->tags_each_side) tokenizer.before.push_back(source_language());
    if (family != nullptr || text_.steps.has(TransformKind::suffix))
      tokenizer.after = split_words(family != nullptr ? kEndToken : text_.steps.suffix.src);
    result_.files["tokenizer.json"] = json_text(tokenizer.to_json(vocabulary_));
    settings_["model_input_names"] = Tokens{"input_ids", "attention_mask"};

    // A family's own class takes only the pieces from that file, and knows the rest by itself.
    constexpr TokenId kUsualUnknown = 2;
    if (family != nullptr &&
        (family->folder.ids_follow_fairseq ? tokenizer.unmergeable_symbols().empty()
                                           : vocabulary_.unknown() == kUsualUnknown))
      return;
    settings_["tokenizer_class"] = "PreTrainedTokenizerFast";
    result_.takes_languages = false;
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
  const Family* family = family_in(text);
  Tokens obstacles = beyond_sentencepiece(text);
  const auto add_if = [&](bool applies, const char* what) {
    if (applies) obstacles.emplace_back(what);
  };
  const bool is_one = text.vocabularies.src == text.vocabularies.tgt &&
                      text.subwords.src.model == text.subwords.tgt.model;
  add_if(!is_one && (family == nullptr || !has_files_for_each_side(*family)), "share_vocab: false");
  add_if(steps.has(TransformKind::prefix) && !steps.prefix.tgt.empty(), "tgt_prefix");
  if (steps.has(TransformKind::suffix)) {
    const bool is_marker = family == nullptr && steps.suffix.src == kEndToken &&
                           steps.follows_subwords(TransformKind::suffix);
    add_if(!steps.suffix.src.empty() && !is_marker, "src_suffix");
    add_if(!steps.suffix.tgt.empty(), "tgt_suffix");
  }
  add_if(family != nullptr && family->folder.unlisted_languages != nullptr &&
             has_grown_past_unlisted_tags(text),
         "other tokens or languages than M2M100's tokeniser has");
  return obstacles;
}

ExportedTokenizer export_tokenizer(const TextModel& text, const Tokens& tags) {
  return TokenizerExporter(text, tags).run();
}

}  // namespace onmt
