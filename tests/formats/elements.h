#pragma once

#include <vector>

#include "onmt/formats/tensor_view.h"

namespace onmt::testing {

template <class Element>
std::vector<Element> elements(const TensorView& tensor) {
  std::vector<Element> copy(byte_count(tensor.type, tensor.shape) / sizeof(Element));
  tensor.copy_to(copy.data());
  return copy;
}

}  // namespace onmt::testing
