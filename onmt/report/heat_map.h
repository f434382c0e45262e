#pragma once

#include <span>
#include <string>

namespace onmt {

// An SVG picture of attention. `weights` is [target, source] in row-major order, from 0 to 1.
std::string heat_map_svg(std::span<const std::string> source_tokens,
                         std::span<const std::string> target_tokens,
                         std::span<const float> weights);

}  // namespace onmt
