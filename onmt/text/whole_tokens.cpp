#include "onmt/text/whole_tokens.h"

#include <sentencepiece_processor.h>

#include "onmt/base/error.h"
#include "onmt/base/log.h"
#include "onmt/text/sentencepiece.h"

namespace onmt {
namespace {

// A field of a protocol buffer that holds text or a message: its tag, its length, and its bytes.
std::string first_field(std::string_view bytes) {
  std::string field = "\x0a";
  std::size_t length = bytes.size();
  for (; length >= 0x80; length >>= 7) field += static_cast<char>(length | 0x80);
  return field + static_cast<char>(length) + std::string(bytes);
}

// The library does not install its protocol buffers' classes. But the pieces are a repeated field,
// and more of those may simply follow the model's bytes.
void add_user_symbols(const Tokens& tokens, SubwordSpec& spec) {
  constexpr const char* kTypeIsUserDefined = "\x18\x04";
  sentencepiece::SentencePieceProcessor processor;
  if (!processor.LoadFromSerializedProto(spec.model).ok())
    throw InputError({spec.name}, "this is not a SentencePiece model");
  const auto is_piece = [&](const std::string& text) {
    return processor.IdToPiece(processor.PieceToId(text)) == text;
  };
  for (const std::string& token : tokens) {
    // As a symbol, a word that is whole already would only break up the longer words that hold it.
    if (is_piece(token) || is_piece(std::string(kSpacer) + token)) continue;
    spec.model += first_field(first_field(token) + kTypeIsUserDefined);
  }
}

}  // namespace

void keep_whole(const Tokens& tokens, SubwordSpec& spec) {
  if (tokens.empty() || spec.model.empty()) return;
  if (spec.is_sentencepiece()) return add_user_symbols(tokens, spec);
  if (spec.pretrained) {
    return log::warning("Byte-level BPE cuts new tokens, such as '{}', like any other text",
                        tokens.front());
  }
  spec.whole_words.insert(spec.whole_words.end(), tokens.begin(), tokens.end());
}

}  // namespace onmt
