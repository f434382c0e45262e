#include "onmt/interop/huggingface_text.h"

#include <fmt/ranges.h>

#include <filesystem>
#include <set>

#include "onmt/base/log.h"
#include "onmt/interop/huggingface_generation.h"
#include "onmt/interop/tokenizer_json.h"
#include "onmt/options/yaml.h"
#include "onmt/text/languages.h"
#include "onmt/text/sentencepiece_file.h"

namespace onmt {
namespace {

using nlohmann::json;
using TokensById = std::map<std::int64_t, std::string>;

std::int64_t checked_id(const json& id, const std::string& token, const std::string& path) {
  if (id.is_number_unsigned()) return id.get<std::int64_t>();
  throw InputError({path}, fmt::format("the id of '{}' is malformed", excerpt(token)));
}

TokensById by_id(const json& ids, const std::string& path) {
  TokensById tokens;
  for (const auto& entry : ids.items()) {
    const std::int64_t id = checked_id(entry.value(), entry.key(), path);
    const auto [holder, is_new] = tokens.emplace(id, entry.key());
    if (!is_new) {
      throw InputError({path}, fmt::format("'{}' and '{}' have the same id",
                                           excerpt(holder->second), excerpt(entry.key())));
    }
  }
  return tokens;
}

TokensById by_id(const JsonFile& file) { return by_id(file.root(), file.path()); }

TokensById in_order(Tokens list) {
  TokensById tokens;
  for (std::string& token : list) tokens.emplace(std::ssize(tokens), std::move(token));
  return tokens;
}

constexpr std::string_view kSentinel = "<extra_id_";  // T5's, for the gaps of its pretraining.

// Releases of `transformers` have spread a tokeniser over these files in different ways.
class TokenizerFiles {
 public:
  TokenizerFiles(const JsonFile& config, const Family& family)
      : folder_(std::filesystem::path(config.path()).parent_path()),
        settings_(optional("tokenizer_config.json")),
        whole_(optional("tokenizer.json")),
        family_(family),
        pretrained_{&family} {
    refuse_other_tokenizers(config);
  }

  TextModel read(const JsonFile& generation, const JsonFile& config,
                 const Sided<std::int64_t>& sizes) {
    TokensById source = base_tokens();
    add_tokens(source);
    const bool separate = settings_.get("separate_vocabs", false);
    const TokensById target = separate ? by_id(required("target_vocab.json")) : source;
    const Sided<Vocabulary> vocabularies{vocabulary(source, sizes.src),
                                         vocabulary(target, sizes.tgt)};

    const auto marker = [&](const char* key) {
      return token_in_setting(generation.has(key) ? generation : config, key, vocabularies.tgt);
    };
    if (marker("eos_token_id") != kEndToken) {
      throw InputError({config.path()}, "its eos_token_id is not the tokeniser's </s>");
    }
    TextModel text(vocabularies, marker("decoder_start_token_id"));
    text.steps.transforms = {TransformKind::pretrained};
    find_language_tags(vocabularies.src);
    find_only_languages();
    if (family_.has_prompt) pretrained_.tasks = translation_tasks(config, generation);
    if (family_.tags_each_side && pretrained_.language_tags.empty()) {
      throw InputError(
          {whole_.path()},
          "it adds no language tags, as NLLB's does; M2M100's tokeniser needs vocab.json");
    }
    for (const Side side : kSides) {
      text.subwords[side] = subwords(side, vocabularies[side]);
      const auto language = settings_.get<std::string>(fmt::format("{}_lang", side_name(side)), "");
      const auto is_its_tag = [&](const auto& tag) {
        return pretrained_.language_of(tag) == language;
      };
      if (std::ranges::any_of(pretrained_.language_tags, is_its_tag)) {
        text.steps.language[side] = language;
      }
    }
    return text;
  }

 private:
  bool exists(const char* name) const { return std::filesystem::exists(folder_ / name); }
  JsonFile optional(const char* name) const { return {folder_ / name, JsonFile::Need::optional}; }
  JsonFile required(const char* name) const { return {needed(name), JsonFile::Need::required}; }

  std::string needed(const char* name) const {
    if (exists(name)) return folder_ / name;
    throw InputError({folder_}, fmt::format("its tokeniser needs {}; download that too, or copy it "
                                            "from the model that this one was adapted from",
                                            name));
  }

  void refuse_other_tokenizers(const JsonFile& config) const {
    const JsonFile& file = settings_.has("tokenizer_class") ? settings_ : config;
    const auto name = file.get<std::string>("tokenizer_class", "");
    const auto fits = [&](std::string_view known) {
      return name.starts_with(std::string(known) + "Tokenizer");
    };
    // We export under this name what a family's own class would cut wrongly.
    const char* subwords = family_.folder.subword_files.src;
    const bool is_ours = name == "PreTrainedTokenizerFast" && subwords && exists(subwords);
    if (!name.empty() && !is_ours && std::ranges::none_of(family_.folder.tokenizer_classes, fits)) {
      throw InputError({file.path()}, fmt::format("the tokeniser {} is not supported", name));
    }
    for (const char* key : {"legacy_behaviour", "add_prefix_space"}) {
      const bool matters = family_.tags_each_side || family_.is_byte_level;
      if (matters && settings_.get(key, false)) {
        throw InputError({settings_.path()}, fmt::format("{}: true is not supported", key));
      }
    }
  }

  TokensById base_tokens() const {
    if (!whole_.has("model") && family_.folder.ids_follow_fairseq) return specials_and_pieces();
    if (!whole_.has("model") && family_.folder.has_sentinels) return pieces_and_sentinels();
    if (exists("vocab.json") || !whole_.has("model")) return by_id(required("vocab.json"));
    const json& listed = whole_.root()["model"].at("vocab");
    if (listed.is_object()) return by_id(listed, whole_.path());
    Tokens pieces;
    for (const json& scored : listed) pieces.push_back(scored.at(0));
    return in_order(std::move(pieces));
  }

  Tokens source_pieces() const {
    SubwordSpec spec;
    spec.update({.subword_model = needed(family_.folder.subword_files.src)});
    return pieces_in(spec.model, spec.name);
  }

  // Fairseq's four special tokens stand in the place of SentencePiece's three. The tags are added
  // tokens.
  TokensById specials_and_pieces() const {
    if (!settings_.has("added_tokens_decoder") && !exists("added_tokens.json"))
      needed("tokenizer.json");
    Tokens tokens{"<s>", "<pad>", "</s>", "<unk>"};
    const Tokens pieces = source_pieces();
    tokens.insert(tokens.end(), pieces.begin() + std::min<std::ptrdiff_t>(std::ssize(pieces), 3),
                  pieces.end());
    return in_order(std::move(tokens));
  }

  // T5's ids are SentencePiece's own. Its sentinels follow, counting down.
  TokensById pieces_and_sentinels() const {
    Tokens pieces = source_pieces();
    constexpr int kMostSentinels = 1 << 16;
    for (int left = std::min(settings_.get("extra_ids", 100), kMostSentinels); left > 0; --left) {
      pieces.push_back(fmt::format("{}{}>", kSentinel, left - 1));
    }
    return in_order(std::move(pieces));
  }

  // They follow the other tokens, in a fixed order.
  void add_unlisted_tags(TokensById& tokens, std::set<std::string>& special) const {
    const auto variant = settings_.get<std::string>("language_codes", "");
    for (const std::string& language : split_words(family_.folder.unlisted_languages(variant))) {
      tokens.emplace(
          std::ssize(tokens),
          *special.insert(fmt::format("{}{}{}", family_.tag_open, language, family_.tag_close))
               .first);
    }
  }

  void add_tokens(TokensById& tokens) {
    // SpecialIds come only from us, so that no input can pose as one.
    std::set<std::string> specials{"<s>", "</s>", "<pad>", "<unk>", "<mask>"};
    if (family_.folder.unlisted_languages) add_unlisted_tags(tokens, specials);

    TokensById added = by_id(optional("added_tokens.json"));
    std::set<std::string> silent;
    StringSet strip_left;
    StringSet strip_right;
    const auto add = [&](const JsonFile& file, const json& id, const json& token) {
      const auto text = token.at("content").get<std::string>();
      added[checked_id(id, text, file.path())] = text;
      if (token.value("special", false)) silent.insert(text);
      if (token.value("lstrip", false)) strip_left.insert(text);
      if (token.value("rstrip", false)) strip_right.insert(text);
      if (token.value("single_word", false)) {
        log::warning("{}: '{}' is kept whole inside longer words too", file.path(), excerpt(text));
      }
    };
    for (const json& token : whole_.get("added_tokens", json::array()))
      add(whole_, token.at("id"), token);
    const json by_number = settings_.get("added_tokens_decoder", json::object());
    for (const auto& entry : by_number.items())
      add(settings_, json::parse(entry.key()), entry.value());

    for (const auto& [id, token] : added) {
      tokens[id] = token;
      const bool is_tag = !pretrained_.language_of(token).empty();
      if (is_tag && !family_.has_prompt) specials.insert(token);
    }
    for (const auto& [id, token] : tokens) {
      if (token.starts_with(kSentinel) || token.starts_with(kFillerToken)) specials.insert(token);
      if (!added.contains(id) || specials.contains(token)) continue;
      added_words_.push_back(token);
      if (strip_left.contains(token)) pretrained_.take_space_before.push_back(token);
      if (strip_right.contains(token)) pretrained_.take_space_after.push_back(token);
    }
    silent.merge(specials);
    pretrained_.silent.assign(silent.begin(), silent.end());
  }

  // Tables are often longer than the tokeniser's list, and BART's may lack its last token.
  Vocabulary vocabulary(const TokensById& known, std::int64_t size) const {
    Tokens tokens;
    tokens.reserve(size);
    for (std::int64_t id = 0; id < size; ++id) {
      const auto found = known.find(id);
      tokens.push_back(found != known.end() ? found->second
                                            : fmt::format("{}{}", kFillerToken, id));
    }
    for (const std::string_view token : {kUnknownToken, kEndToken}) {
      if (std::ranges::count(tokens, token) > 0) continue;
      throw InputError({folder_}, fmt::format("its vocabulary lacks {}", token));
    }
    return Vocabulary(std::move(tokens));
  }

  void find_language_tags(const Vocabulary& source) {
    // Marian's and MADLAD's tags are ordinary entries. Among the others', a piece may only look
    // like a tag.
    for (const std::string& token : family_.tags_each_side ? pretrained_.silent : source.tokens()) {
      if (!pretrained_.language_of(token).empty() && source.find(token)) {
        pretrained_.language_tags.push_back(token);
      }
    }
  }

  // OPUS-MT names its pair, where a side may be a family of languages instead.
  void find_only_languages() {
    const Sided<const char*> keys{"source_lang", "target_lang"};
    for (const Side side : kSides) {
      const auto code = settings_.get<std::string>(keys[side], "");
      if (is_language(code) && (side == Side::src || pretrained_.language_tags.empty()))
        pretrained_.only_languages[side] = code;
    }
  }

  // Every token but single bytes and a few added ones is what some merge makes. Merges that are
  // missing would leave words in letters, which the model cannot read.
  std::int64_t missing_merges(const std::string& merges, const Vocabulary& vocabulary) const {
    StringSet made(pretrained_.silent.begin(), pretrained_.silent.end());
    made.insert(added_words_.begin(), added_words_.end());
    for (std::string& merge : split_fields(merges, '\n')) {
      std::erase(merge, ' ');
      made.insert(std::move(merge));
    }
    const std::int64_t missing = std::ranges::count_if(vocabulary.tokens(), [&](const auto& token) {
      return !made.contains(token) && !token.starts_with(kFillerToken) &&
             split_characters(token).size() > 1;
    });
    constexpr std::int64_t kSpareTokens = 16;  // Such as BART's madeupword0000.
    return missing > kSpareTokens ? missing : 0;
  }

  SubwordSpec merges(const Vocabulary& vocabulary) const {
    SubwordSpec spec{.pretrained = pretrained_, .whole_words = added_words_};
    const bool has_copy = whole_.has("model");
    if (exists("merges.txt") || !has_copy) spec.update({.subword_model = needed("merges.txt")});
    if (has_copy && missing_merges(spec.model, vocabulary) > 0) {
      spec.name = whole_.path();
      spec.model.clear();
      for (const json& merge : whole_.root()["model"].at("merges")) {
        spec.model += merge_as_line(merge) + "\n";
      }
    }
    if (const std::int64_t missing = missing_merges(spec.model, vocabulary); missing > 0) {
      throw InputError(
          {spec.name},
          fmt::format("it lacks the merges for {} of the vocabulary's tokens, so it is "
                      "cut short or another model's; download it again",
                      missing));
    }
    return spec;
  }

  SubwordSpec subwords(Side side, const Vocabulary& vocabulary) const {
    if (family_.is_byte_level) return merges(vocabulary);
    SubwordSpec spec{.pretrained = pretrained_, .whole_words = added_words_};
    if (const char* file = family_.folder.subword_files[side];
        exists(file) || !whole_.has("model")) {
      spec.update({.subword_model = needed(file)});
    } else {
      spec.model = sentencepiece_model_of(whole_, pretrained_.silent);
      spec.name = whole_.path();
    }
    return spec;
  }

  std::filesystem::path folder_;
  JsonFile settings_;
  JsonFile whole_;
  const Family& family_;
  PretrainedText pretrained_;
  Tokens added_words_;
};

}  // namespace

TextModel read_huggingface_text(const JsonFile& config, const Family& family,
                                const Sided<std::int64_t>& sizes) {
  const std::filesystem::path folder = std::filesystem::path(config.path()).parent_path();
  const JsonFile separate(folder / "generation_config.json", JsonFile::Need::optional);
  const JsonFile& generation = separate.root().empty() ? config : separate;
  try {
    TextModel text = TokenizerFiles(config, family).read(generation, config, sizes);
    adopt_generation_settings(generation, text);
    return text;
  } catch (const json::exception& error) {
    throw InputError({folder},
                     fmt::format("its tokeniser's files are malformed: {}", error.what()));
  }
}

}  // namespace onmt
