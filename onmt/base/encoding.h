#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace onmt {

bool is_known_encoding(const std::string& encoding);

// As UTF-8. Nothing if ICU does not know the encoding, or the bytes are not in it.
std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding);

}  // namespace onmt
