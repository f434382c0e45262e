#pragma once

namespace onmt {

// What a model expects to find on one line.
enum class TextUnit {
  sentence,
  paragraph,  // It was trained on several sentences at once, and is given its lines whole.
  article,    // It summarises, or does what the line tells it, so its output need not hold all.
  tokens,     // It has no tokeniser, so the user has prepared the line.
};

}  // namespace onmt
