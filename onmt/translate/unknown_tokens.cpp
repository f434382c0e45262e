#include "onmt/translate/unknown_tokens.h"

#include <algorithm>

#include "onmt/base/line_reader.h"

namespace onmt {

StringMap<std::string> read_phrase_table(const std::string& path) {
  constexpr std::string_view kSeparator = "|||";
  StringMap<std::string> phrases;
  if (path.empty()) return phrases;
  LineReader reader(path);
  while (const std::optional<Line> line = reader.next()) {
    if (is_blank(line->text)) continue;
    if (!line->valid_utf8)
      throw InputError(reader.location(), "invalid UTF-8; save the file as UTF-8 text");
    if (line->cut) throw InputError(reader.location(), "this line is too long for a phrase table");
    const std::size_t at = line->text.find(kSeparator);
    if (at == std::string::npos) throw InputError(reader.location(), "expected source|||target");
    // Moses' tables go on with scores and links.
    const std::string_view rest = line->text.substr(at + kSeparator.size());
    phrases[join(split_words(line->text.substr(0, at)))] =
        join(split_words(rest.substr(0, rest.find(kSeparator))));
  }
  return phrases;
}

Tokens with_unknown_replaced(const Hypothesis& hypothesis, const Encoded& source,
                             std::string_view source_text, const TextCodec& codec,
                             const StringMap<std::string>& phrases) {
  const Vocabulary& vocabulary = codec.vocabularies().tgt;
  Tokens tokens = vocabulary.decode(hypothesis.tokens);
  if (std::ranges::count(tokens, kUnknownToken) == 0) return tokens;

  // Tags and special tokens draw much attention, and must not be copied.
  const std::vector<bool> is_text = codec.text_positions(source.tokens, source_text);
  if (std::ranges::count(is_text, true) == 0) return tokens;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (hypothesis.tokens[index] != vocabulary.unknown()) continue;
    std::vector<float> weights = *hypothesis.attention[index];
    for (std::size_t position = 0; position < is_text.size(); ++position) {
      if (!is_text[position]) weights[position] = -1;
    }
    const std::string& token = source.tokens[std::ranges::max_element(weights) - weights.begin()];
    const auto phrase = phrases.find(token);
    tokens[index] = phrase == phrases.end() ? token : phrase->second;
  }
  return tokens;
}

}  // namespace onmt
