#include "onmt/text/whole_tokens.h"

#include "onmt/text/sentencepiece.h"
#include "onmt/text/sentencepiece_file.h"

namespace onmt {
namespace {

void add_user_symbols(const Tokens& tokens, SubwordSpec& spec) {
  const Tokens all = pieces_in(spec.model, spec.name);
  const StringSet pieces(all.begin(), all.end());
  for (const std::string& token : tokens) {
    // As a symbol, a word that is whole already would only break up the longer words that hold it.
    if (pieces.contains(token) || pieces.contains(std::string(kSpacer) + token)) continue;
    spec.model += serialize(Piece{.text = token, .type = Piece::Type::user_defined});
  }
}

}  // namespace

void keep_whole(const Tokens& tokens, SubwordSpec& spec) {
  if (tokens.empty() || spec.model.empty()) return;
  if (spec.is_sentencepiece()) return add_user_symbols(tokens, spec);
  spec.whole_words.insert(spec.whole_words.end(), tokens.begin(), tokens.end());
}

}  // namespace onmt
