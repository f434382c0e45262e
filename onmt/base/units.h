#pragma once

#include <cstdint>
#include <string>

namespace onmt {

// Three significant digits in powers of 1000, as in "512 B", "1.05 MB" or "23.4 GB".
std::string format_bytes(std::int64_t bytes);

// As in "0:07", "12:34" or "3:25:00".
std::string format_duration(double seconds);

}  // namespace onmt
