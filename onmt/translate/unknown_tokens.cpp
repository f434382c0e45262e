#include "onmt/translate/unknown_tokens.h"

#include <algorithm>

namespace onmt {

Tokens with_unknown_replaced(const Hypothesis& hypothesis, const Encoded& source,
                             std::string_view source_text, const TextCodec& codec,
                             const StringMap<std::string>& phrases) {
  const Vocabulary& vocabulary = codec.vocabularies().tgt;
  Tokens tokens = vocabulary.decode(hypothesis.tokens);
  if (std::ranges::count(tokens, kUnknownToken) == 0) return tokens;

  // Tags and markers draw much attention, and must not be copied.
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
