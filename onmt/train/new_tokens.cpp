#include "onmt/train/new_tokens.h"

#include <fmt/format.h>

#include "onmt/data/text_setup.h"
#include "onmt/options/yaml.h"
#include "onmt/text/sentencepiece.h"
#include "onmt/text/whole_tokens.h"

namespace onmt {
namespace {

// The relative's tag by each new one.
std::map<std::string, std::string> new_tags(const TrainConfig& config, const TextModel& text) {
  std::map<std::string, std::string> tags;
  const auto refuse = [&](const std::string& reason) {
    return InputError(config.options.where("new_languages"), "new_languages: " + reason);
  };
  for (const std::string& entry : config.run.new_languages) {
    const std::optional<PretrainedText>& pretrained = text.subwords.src.pretrained;
    if (!pretrained || pretrained->language_tags.empty()) {
      throw refuse("the model has no language tags; give the corpus a src_prefix instead");
    }
    const Tokens names = split_fields(entry, '=');
    if (names.size() != 2) throw refuse(fmt::format("write '{}' as new=relative", excerpt(entry)));
    const Family& family = *pretrained->family;
    const std::string tag = fmt::format("{}{}{}", family.tag_open, names[0], family.tag_close);
    if (pretrained->language_of(tag).empty() || split_words(tag).size() != 1) {
      throw refuse(fmt::format("'{}' is not formed like the model's own, such as {}",
                               excerpt(names[0]),
                               pretrained->language_of(pretrained->language_tags.front())));
    }
    if (text.vocabularies.src.find(tag)) throw refuse("the model already has " + names[0]);
    const auto relative =
        std::ranges::find(pretrained->language_tags, names[1],
                          [&](const std::string& known) { return pretrained->language_of(known); });
    if (relative == pretrained->language_tags.end() || !text.vocabularies.src.find(*relative)) {
      throw refuse(fmt::format("the model has no language '{}' to start {} from", excerpt(names[1]),
                               names[0]));
    }
    tags[tag] = *relative;
  }
  return tags;
}

Tokens new_tokens(const Vocabulary& old, std::span<const Vocabulary> fresh) {
  Tokens tokens;
  StringSet known(old.tokens().begin(), old.tokens().end());
  for (const Vocabulary& vocabulary : fresh) {
    for (const std::string& token : vocabulary.tokens()) {
      if (!token.starts_with(kFillerToken) && known.insert(token).second) tokens.push_back(token);
    }
  }
  return tokens;
}

// The old tokens keep their ids, so their rows need no moving.
Vocabulary extended(const Vocabulary& old, const Tokens& added, int multiple) {
  Tokens tokens = old.tokens();
  tokens.insert(tokens.end(), added.begin(), added.end());
  while (tokens.size() % multiple != 0)
    tokens.push_back(fmt::format("{}{}", kFillerToken, tokens.size()));
  return Vocabulary(std::move(tokens));
}

// Of the vocabulary files.
Sided<Tokens> listed_new_tokens(const TrainConfig& config, const TextModel& text) {
  if (config.adds_only_languages()) return {};
  const Sided<Vocabulary> fresh = load_vocabularies(config.data);
  const std::vector both{fresh.src, fresh.tgt};
  Sided<Tokens> added;
  for (const Side side : kSides) {
    added[side] =
        new_tokens(text.vocabularies[side],
                   config.model.share_embeddings ? std::span(both) : std::span(&fresh[side], 1));
  }
  return added;
}

}  // namespace

void add_languages(const TrainConfig& config, TextModel& text) {
  for (const auto& [tag, relative] : new_tags(config, text)) {
    for (const Side side : kSides) {
      SubwordSpec& spec = text.subwords[side];
      PretrainedText& pretrained = spec.pretrained.value();
      pretrained.language_tags.push_back(tag);
      if (std::ranges::count(pretrained.silent, relative) > 0) pretrained.silent.push_back(tag);
      // MADLAD's tags are text, so the new one must be cut as its relative is.
      if (std::ranges::count(spec.whole_words, relative) > 0) {
        spec.whole_words.push_back(tag);
      } else if (pretrained.family->has_prompt) {
        keep_whole({tag}, spec);
      }
    }
  }
}

void update_vocabularies(const TrainConfig& config, TextModel& text) {
  const std::map<std::string, std::string> tags = new_tags(config, text);
  Sided<Tokens> listed = listed_new_tokens(config, text);
  for (const Side side : kSides) {
    const Vocabulary old = text.vocabularies[side];
    Tokens& added = listed[side];
    std::erase_if(added, [&](const std::string& token) { return tags.contains(token); });
    Tokens words = added;
    std::erase_if(words, is_control_token);
    keep_whole(words, text.subwords[side]);

    // A whole token that starts a word comes after a spacer of its own.
    const std::string spacer(kSpacer);
    if (text.subwords.src.is_sentencepiece() && !old.find(spacer) && !words.empty() &&
        std::ranges::count(added, spacer) == 0) {
      added.push_back(spacer);
    }
    for (const auto& [tag, relative] : tags) added.push_back(tag);
    text.vocabularies[side] = extended(old, added, config.data.vocabulary.vocab_size_multiple);
  }
}

Sided<std::vector<TokenIds>> relatives_of_new_tokens(const TrainConfig& config,
                                                     const TextModel& old) {
  if (!old.is_pretrained()) return {};
  TextModel grown = old;
  update_vocabularies(config, grown);
  const std::map<std::string, std::string> tags = new_tags(config, old);
  Sided<std::vector<TokenIds>> relatives;
  for (const Side side : kSides) {
    const Vocabulary& known = old.vocabularies[side];
    const auto tokenizer = old.subwords[side].load(TransformKind::pretrained, side);
    for (std::string token : std::span(grown.vocabularies[side].tokens()).subspan(known.size())) {
      Tokens pieces;
      if (const auto tag = tags.find(token); tag != tags.end()) {
        pieces = {tag->second};
      } else if (!token.starts_with(kFillerToken)) {
        replace_all(token, kSpacer, " ");
        pieces = tokenizer->encode({token}, {});
        std::erase(pieces, kSpacer);
      }
      relatives[side].push_back(pieces.empty() ? TokenIds{known.unknown()} : known.encode(pieces));
    }
  }
  return relatives;
}

}  // namespace onmt
