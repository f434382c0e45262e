#pragma once

#include "onmt/base/random.h"
#include "onmt/text/sides.h"
#include "onmt/text/words.h"

namespace onmt {

using Example = Sided<Tokens>;

// Whether a pair is trained on.
struct Verdict {
  // Empty if it is. Otherwise it stands in the log's accounts, as in "dropped 3 (over the length
  // limit: 3)".
  std::string_view drop_reason;

  static Verdict keep() { return {}; }
  static Verdict drop(std::string_view reason) { return {reason}; }

  bool keeps() const { return drop_reason.empty(); }
};

// One step between words and the model's tokens. It is const, so threads can share it.
class Transform {
 public:
  virtual ~Transform() = default;

  virtual Verdict apply(Example& example, RandomStream& random) const = 0;

  // Takes the step back on a translation.
  virtual void undo(Tokens& /*target*/) const {}
};

}  // namespace onmt
