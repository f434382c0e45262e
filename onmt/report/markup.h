#pragma once

#include <string>
#include <string_view>

namespace onmt {

// Any bytes, made safe as text or as a quoted attribute in HTML and SVG.
std::string escape_markup(std::string_view text);

}  // namespace onmt
