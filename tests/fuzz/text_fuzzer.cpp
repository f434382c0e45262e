// The first byte picks a parser: the vocabulary file, BPE merges, or the tokeniser's settings.
#include <cstdlib>

#include "onmt/base/error.h"
#include "onmt/text/tokenizer/onmt_tokenizer.h"
#include "onmt/text/vocabulary_file.h"
#include "tests/fuzz/memory_file.h"

namespace onmt {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void fuzz_vocabulary(const std::uint8_t* data, std::size_t size, std::string_view text) {
  const Tokens fields = split_fields(text, ',');
  require(unpack_tokens(pack_tokens(fields)) == fields);
  read_vocabulary_file(testing::MemoryFile(data, size).path());
  unpack_tokens(text);
}

// The merges are applied to their own text, which is sure to hold their symbols.
void fuzz_merges(std::string_view text) {
  std::string word = join(split_words(text), "");
  replace_all(word, kEndOfWord, "");
  RandomStream random(1);
  for (const AllowedPieces& allowed : {AllowedPieces(), AllowedPieces(Tokens{"a@@", "b"})}) {
    const Bpe bpe(text, "merges", allowed);
    require(join(bpe.split(word, {}), "") == word);
    require(join(bpe.split(word, {.alpha = 0.3, .random = &random}), "") == word);
  }
}

void fuzz_settings(std::string_view text) {
  const OnmtTokenizer tokenizer(TokenizerSettings::parse(text, "kwargs"),
                                std::make_unique<Bpe>("a b", "merges"));
  tokenizer.decode(tokenizer.encode(split_words(text), {}));
}

}  // namespace
}  // namespace onmt

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data + 1), size - 1);
  try {
    if (data[0] % 3 == 0) onmt::fuzz_vocabulary(data + 1, size - 1, text);
    if (data[0] % 3 == 1) onmt::fuzz_merges(text);
    if (data[0] % 3 == 2) onmt::fuzz_settings(text);
  } catch (const onmt::InputError&) {
    return 0;
  }
  return 0;
}
