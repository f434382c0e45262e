#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string_view>

#include "onmt/formats/tensor_view.h"

namespace onmt {

// Between LibTorch's types and those of files, for the types that weights and their state have.
inline constexpr std::pair<ElementType, at::ScalarType> kWeightTypes[] = {
    {ElementType::float32, at::kFloat},     {ElementType::float16, at::kHalf},
    {ElementType::bfloat16, at::kBFloat16}, {ElementType::float64, at::kDouble},
    {ElementType::int8, at::kChar},         {ElementType::uint8, at::kByte}};

inline std::optional<at::ScalarType> scalar_type_of(ElementType type) {
  for (const auto& [element, scalar] : kWeightTypes) {
    if (element == type) return scalar;
  }
  return std::nullopt;
}

inline ElementType element_type_of(at::ScalarType type) {
  for (const auto& [element, scalar] : kWeightTypes) {
    if (scalar == type) return element;
  }
  throw std::logic_error("no file holds this type");
}

// Of a contiguous tensor on the host.
inline std::string_view bytes_of(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

}  // namespace onmt
