#pragma once

#include "onmt/base/random.h"
#include "onmt/text/sides.h"
#include "onmt/text/words.h"

namespace onmt {

using Example = Sided<Tokens>;

enum class Verdict { keep, drop };

// One step between words and the model's tokens. It is const, so threads can share it.
class Transform {
 public:
  virtual ~Transform() = default;

  virtual Verdict apply(Example& example, RandomStream& random) const = 0;

  // Takes the step back on a translation.
  virtual void undo(Tokens& /*target*/) const {}
};

}  // namespace onmt
