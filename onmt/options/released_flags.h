#pragma once

#include <string_view>

namespace onmt {

// Whether version 0.1 had this flag. Its abbreviations keep their meaning when a later flag starts
// with the same letters.
bool is_released_flag(std::string_view name);

}  // namespace onmt
