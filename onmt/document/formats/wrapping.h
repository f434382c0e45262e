#pragma once

#include "onmt/document/passage.h"

// Programs' messages are often wrapped by hand, in the middle of their sentences.
namespace onmt {

// Each such line break becomes a space and a wrap, whose text is the break with its indent.
Passage unwrapped(const Passage& passage);

// Each wrap of the translation takes the place of the space beside it. One that has no words on
// both sides is dropped.
Passage rewrapped(Passage translation);

}  // namespace onmt
