#include "onmt/ops/meta.h"

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace onmt::ops {
namespace {

using at::Tensor;

// For an operator that works in place: its results are the arguments that it writes to.
void leave_in_place(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  torch::jit::drop(stack, schema.arguments().size() - schema.returns().size());
}

Tensor index_select(const Tensor& x, std::int64_t dim, const Tensor& index) {
  std::vector<std::int64_t> sizes = x.sizes().vec();
  sizes[dim] = index.numel();
  return at::empty(sizes, x.options());
}

class Registry {
 public:
  Registry() {
    for (const char* name : {"masked_fill_.Scalar", "_fused_adamw_"}) {
      add(name, torch::CppFunction::makeFromBoxedFunction<&leave_in_place>());
    }
    add("index_select", torch::CppFunction(&index_select));
  }

 private:
  void add(const char* name, torch::CppFunction kernel) {
    const std::string_view text = name;
    const std::size_t dot = std::min(text.find('.'), text.size());
    const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(
        ("aten::" + std::string(text.substr(0, dot))).c_str(),
        name + std::min(dot + 1, text.size()));
    if (!op.hasKernelForDispatchKey(c10::DispatchKey::Meta)) library_.impl(name, std::move(kernel));
  }

  torch::Library library_{torch::Library::IMPL, "aten", c10::DispatchKey::Meta, __FILE__, __LINE__};
};

}  // namespace

void register_meta_kernels() { static const Registry registry; }

}  // namespace onmt::ops
