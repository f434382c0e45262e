#pragma once

#include <memory>

#include "onmt/text/transform.h"
#include "onmt/text/vocabulary.h"

namespace onmt {

// These three change n of a sentence's tokens, never all, with odds of exp(-n x temperature)
// (Wang et al., "SwitchOut", 2018).
std::unique_ptr<Transform> make_switchout(double temperature,
                                          const Sided<Vocabulary>& vocabularies);
std::unique_ptr<Transform> make_tokendrop(double temperature);
std::unique_ptr<Transform> make_tokenmask(double temperature);

// Puts a share of the pairs in capitals, without accents. Scripts without case stay as they are.
std::unique_ptr<Transform> make_uppercase(double ratio);

}  // namespace onmt
