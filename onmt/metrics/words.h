#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text handling that follows Python's, since sacreBLEU's scores depend on it.
namespace onmt::words {

// Invalid bytes become U+FFFD.
std::u32string decode(std::string_view text);

bool is_space(char32_t character);
std::vector<std::u32string> split(std::u32string_view text);

}  // namespace onmt::words
