#include "onmt/text/text_codec.h"

#include <utf8proc.h>

#include <algorithm>

#include "onmt/text/sentencepiece.h"

namespace onmt {
namespace {

// Spaces of any width, controls, marks of formatting such as U+200B, Hangul's fillers, and accents
// or variation selectors with no letter to sit on.
bool is_invisible(std::string_view line) {
  while (!line.empty()) {
    utf8proc_int32_t code = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(line.data()),
                                        std::ssize(line), &code);
    const utf8proc_category_t category = utf8proc_category(code);
    const bool is_layout = category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CF;
    const bool is_filler = code == 0x115F || code == 0x1160 || code == 0x3164 || code == 0xFFA0;
    if (bytes < 0 || (!is_layout && !is_filler && category != UTF8PROC_CATEGORY_MN)) return false;
    line.remove_prefix(bytes);
  }
  return true;
}

}  // namespace

void Encoded::truncate(std::int64_t length) {
  if (std::ssize(ids) <= length) return;
  if (tokens.back() == kEndToken) ids[length - 1] = ids.back();
  ids.resize(length);
  ids.shrink_to_fit();
  truncate_tokens(tokens, length);
}

TextCodec::TextCodec(const TextModel& model) : vocabularies_(model.vocabularies) {
  PipelineFactory factory(model.subwords);
  set_up(model, model.steps, factory);
}

TextCodec::TextCodec(const TextModel& model, const Steps& steps, PipelineFactory& factory)
    : vocabularies_(model.vocabularies) {
  set_up(model, steps, factory);
}

void TextCodec::set_up(const TextModel& model, Steps steps, PipelineFactory& factory) {
  pipeline_ = factory.for_inference(steps);
  for (const std::string& tag : steps.specials(Side::src)) source_tags_.insert(tag);
  if (const auto& pretrained = model.subwords.src.pretrained) {
    source_tags_.insert(pretrained->language_tags.begin(), pretrained->language_tags.end());
  }
  steps.suffix = {};
  without_suffix_ = factory.for_inference(steps);

  if (model.generation.forces_frame && model.is_pretrained()) {
    opening_ = pipeline_.to_ids(pipeline_.prefix(Side::tgt), Side::tgt, vocabularies_.tgt);
  }
  forces_end_ = model.generation.forces_end;
  bans_keep_share_ = model.generation.bans_keep_share;
  for (const std::string& token : model.generation.banned) {
    if (const auto id = vocabularies_.tgt.find(token)) banned_.push_back(*id);
  }
}

Encoded TextCodec::encode_source(std::string_view line) const {
  return is_blank(line) ? Encoded() : encode(pipeline_, Side::src, line);
}

Encoded TextCodec::encode_to_translate(std::string_view line) const {
  const auto is_no_text = [&](const std::string& word) {
    return is_invisible(word) || source_tags_.contains(word);
  };
  if (std::ranges::all_of(split_words(line), is_no_text)) return {};
  Encoded source = encode(pipeline_, Side::src, line);
  const auto is_text = [](const std::string& token) {
    return token != kSpacer && !(token.starts_with(">>") && token.ends_with("<<"));
  };
  const auto count_text = [&](const Tokens& all) { return std::ranges::count_if(all, is_text); };
  if (count_text(source.tokens) <= count_text(encode(pipeline_, Side::src, "").tokens)) return {};
  return source;
}

Encoded TextCodec::encode_target(std::string_view line) const {
  return encode(pipeline_, Side::tgt, line);
}

Encoded TextCodec::encode_target_start(std::string_view line) const {
  return encode(without_suffix_, Side::tgt, line);
}

Encoded TextCodec::encode(const Pipeline& pipeline, Side side, std::string_view line) const {
  Example example;
  example[side] = pipeline.split(line);
  RandomStream unused(0);
  pipeline.apply(example, unused);
  TokenIds ids = pipeline.to_ids(example[side], side, vocabularies_[side]);
  return {std::move(example[side]), std::move(ids)};
}

std::vector<bool> TextCodec::text_positions(const Tokens& source, std::string_view line) const {
  const std::vector<int> words = pipeline_.word_numbers(source, split_words(line), Side::src);
  std::vector<bool> is_text(source.size());
  for (std::size_t i = 0; i < source.size(); ++i) {
    is_text[i] = words[i] >= 0 && !is_control_token(source[i]) && !source_tags_.contains(source[i]);
  }
  return is_text;
}

// A tokeniser may rewrite its text in any way. But the start of a line gives the same tokens as in
// the whole line, up to its last word.
std::vector<int> TextCodec::tokens_before(Side side, std::string_view line,
                                          const std::vector<std::size_t>& offsets) const {
  Tokens whole = encode(without_suffix_, side, line).tokens;
  if (!whole.empty() && whole.back() == kEndToken) whole.pop_back();
  std::vector<int> counts;
  for (const std::size_t offset : offsets) {
    const Tokens start = encode(without_suffix_, side, line.substr(0, offset)).tokens;
    const int common = std::ranges::mismatch(whole, start).in1 - whole.begin();
    counts.push_back(std::max(common, counts.empty() ? 0 : counts.back()));
  }
  return counts;
}

std::string TextCodec::decode(Tokens target) const {
  std::string line = pipeline_.undo(std::move(target));
  // Everything at which some reader or other would start a new line.
  for (const std::string_view line_break :
       {"\n", "\r", "\v", "\f", "\x1c", "\x1d", "\x1e", "\xc2\x85", "\u2028", "\u2029"}) {
    replace_all(line, line_break, " ");
  }
  return line;
}

std::string TextCodec::decode(const TokenIds& target) const {
  return decode(vocabularies_.tgt.decode(target));
}

}  // namespace onmt
