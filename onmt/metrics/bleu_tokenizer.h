#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onmt {

// sacreBLEU's tokenisers: 13a, intl, zh, char and none.
enum class BleuTokenizer { v13a, international, chinese, characters, none };

// sacreBLEU's name for it.
std::string name_of(BleuTokenizer tokenizer);

std::vector<std::u32string> tokenize_for_bleu(std::string_view text, BleuTokenizer tokenizer);

// Chooses the tokeniser from the references' scripts, so that text which is written without spaces
// is never scored by its spaces.
class BleuTokenizerChooser {
 public:
  void add(std::string_view reference);

  // zh for Chinese, char for the other scripts without spaces, and otherwise 13a.
  BleuTokenizer choice() const;

 private:
  std::int64_t lines_ = 0;
  std::int64_t chinese_lines_ = 0;
  std::int64_t other_unspaced_lines_ = 0;
};

}  // namespace onmt
