#pragma once

#include <string>

namespace onmt {

// An ONNX model for MiniSBD, with which Argos Translate finds sentences. Argos downloads a trained
// one unless a package brings its own, so this one is fixed rules about punctuation and capitals.
std::string sentence_rules_model();

}  // namespace onmt
