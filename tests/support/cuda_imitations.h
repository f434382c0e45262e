#pragma once

#include <ATen/core/ivalue.h>

#include <functional>
#include <map>

namespace onmt::testing {

using NamedArguments = std::map<std::string, c10::IValue>;
using Imitation = std::function<std::vector<c10::IValue>(NamedArguments&)>;

// What the kernels that only CUDA has would return, by operator name. Each refuses what its
// original refuses, as far as LibTorch's source shows that. Tests may swap one for a faulty one.
std::map<std::string, Imitation>& cuda_imitations();

}  // namespace onmt::testing
