#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <vector>

namespace onmt {

// Copies host values to a device without waiting for the work queued there.
template <class T>
at::Tensor upload(const std::vector<T>& values, at::Device device) {
  const auto options = at::TensorOptions(c10::CppTypeToScalarType<T>::value);
  if (device.is_meta()) return at::empty({std::ssize(values)}, options.device(device));
  const at::Tensor host = at::empty({std::ssize(values)}, options.pinned_memory(device.is_cuda()));
  std::ranges::copy(values, host.template data_ptr<T>());
  return host.to(device, /*non_blocking=*/true);
}

// A host read: it waits for the device.
template <class T>
std::vector<T> download(const at::Tensor& tensor) {
  const at::Tensor host = tensor.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
  const T* values = host.template data_ptr<T>();
  return {values, values + host.numel()};
}

}  // namespace onmt
