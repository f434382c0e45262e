#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "onmt/base/error.h"
#include "onmt/base/random.h"
#include "onmt/text/subword_learning.h"
#include "onmt/text/words.h"

namespace onmt::testing {

// Generated sentences of made-up words.
inline std::vector<std::string> babble(int count, std::uint64_t seed = 1) {
  const Tokens syllables = {"ka", "lo", "mi", "ne", "su", "tra", "ö", "ing"};
  RandomStream random(seed);
  std::vector<std::string> sentences;
  while (std::ssize(sentences) < count) {
    Tokens words(1 + random.below(9));
    for (std::string& word : words) {
      for (auto left = 1 + random.below(3); left > 0; --left) word += syllables[random.below(8)];
    }
    sentences.push_back(join(words));
  }
  return sentences;
}

// The bytes of a SentencePiece model for such text.
inline const std::string& babble_model() {
  static const std::string model = learn_sentencepiece(babble(300), 60);
  return model;
}

// Matches a function that throws an InputError with this in its message.
inline auto is_refused(const std::string& part) {
  return ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(part));
}

// What is logged while the function runs.
template <class Function>
std::string log_of(const Function& function) {
  ::testing::internal::CaptureStderr();
  try {
    function();
  } catch (...) {
    ::testing::internal::GetCapturedStderr();
    throw;
  }
  return ::testing::internal::GetCapturedStderr();
}

}  // namespace onmt::testing
