#pragma once

#include <functional>

#include "onmt/base/text_source.h"
#include "onmt/text/sides.h"
#include "onmt/text/words.h"

namespace onmt {

// Streams the pairs of a translation memory, each with its line, as text without inline markup,
// tabs or line breaks. `languages` is the source's and the target's, where "en" also matches
// "en-GB". If it is empty, the file must have just two, and `direction` says which is the source,
// or else the header's srclang.
void read_tmx(TextSource source, const Tokens& languages, const Sided<std::string>& direction,
              const std::function<void(const Sided<std::string>&, std::int64_t)>& on_pair);

}  // namespace onmt
