#pragma once

#include <functional>
#include <vector>
#include "onmt/base/text_source.h"
#include "onmt/base/xml_reader.h"

namespace onmt {

// A translation memory's <tu>. Its texts have no inline markup, tabs or line breaks.
struct TmxUnit {
  struct Variant {
    std::string language;  // In small letters, as in en-gb.
    std::string text;
  };

  std::vector<Variant> variants;
  Attributes attributes;
  std::int64_t line = 0;
};

// In small letters, and with a hyphen before its region.
std::string tmx_language(std::string code);

// Streams the units. `header` has the <header>'s attributes before the first.
void read_tmx_units(TextSource source, Attributes& header,
                    const std::function<void(const TmxUnit&)>& on_unit);

}  // namespace onmt
