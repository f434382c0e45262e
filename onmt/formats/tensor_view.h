#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onmt {

enum class ElementType {
  float64,
  float32,
  float16,
  bfloat16,
  float8_e4m3,
  float8_e5m2,
  int64,
  int32,
  int16,
  int8,
  uint64,
  uint32,
  uint16,
  uint8,
  boolean,
};

std::int64_t element_size(ElementType type);

using Shape = std::vector<std::int64_t>;

// Throws InputError if a size is negative or the result overflows.
std::int64_t byte_count(ElementType type, const Shape& shape);

// A tensor that lies in a file's bytes, which it does not own. Every element is inside `bytes`.
struct TensorView {
  ElementType type = ElementType::float32;
  Shape shape;
  Shape strides;           // In elements.
  std::string_view bytes;  // From the first element to the last. Read-only, and maybe unaligned.

  // Whether `bytes` is exactly the elements in row-major order.
  bool contiguous() const;

  // Writes the elements in row-major order to byte_count(type, shape) bytes.
  void copy_to(void* destination) const;
};

struct NamedTensorView {
  std::string name;
  TensorView tensor;
};

// Null if there is none.
const TensorView* find_tensor(std::span<const NamedTensorView> tensors, std::string_view name);

// Both throw InputError unless the tensor fits in `storage`.
TensorView contiguous_view(ElementType type, Shape shape, std::string_view storage);
TensorView strided_view(ElementType type, Shape shape, Shape strides, std::int64_t first_element,
                        std::string_view storage);

}  // namespace onmt
