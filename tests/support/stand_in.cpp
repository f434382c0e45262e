#include "tests/support/stand_in.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/native/Resize.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include "onmt/device/metered_allocator.h"
#include "tests/emulator/emulated_launcher.h"
#include "tests/support/cuda_imitations.h"

namespace onmt::testing {
namespace {

using at::Tensor;

const c10::Device kDevice(c10::kPrivateUse1, 0);
constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

// The fallback's own copies to the host and back are not the caller's doing.
thread_local bool in_fallback = false;

struct Guard final : c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1> {
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return kDevice; }
  c10::Device getDevice() const override { return kDevice; }
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  const at::Generator& getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
    return at::detail::getDefaultCPUGenerator();
  }
};

c10::Allocator* allocator() { return c10::GetAllocator(c10::kPrivateUse1); }

Tensor on_host(const Tensor& x) {
  return x.is_cpu() ? x : at::from_blob(x.data_ptr(), x.sizes(), x.strides(), x.scalar_type());
}

Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, allocator(), kKeys, c10::dtype_or_default(type), format);
}

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(sizes, strides, allocator(), kKeys,
                                           c10::dtype_or_default(type));
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the signature is LibTorch's.
const Tensor& resize_on_device(const Tensor& x, at::IntArrayRef sizes,
                               std::optional<at::MemoryFormat> /*format*/) {
  if (x.sizes() == sizes) return x;
  x.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  if (const std::size_t bytes = x.nbytes(); bytes > x.storage().nbytes()) {
    x.storage().set_data_ptr_noswap(allocator()->allocate(bytes));
    x.storage().set_nbytes(bytes);
  }
  return x;
}

// NOLINTEND(bugprone-return-const-ref-from-parameter)

Tensor copy_from(const Tensor& from, const Tensor& to, bool /*non_blocking*/) {
  if (!in_fallback) ++(to.is_cpu() ? stand_in_counts().host_reads : stand_in_counts().operators);
  if (to.numel() > 0) on_host(to).copy_(on_host(from));
  return to;
}

Tensor copy_from_and_resize(const Tensor& from, const Tensor& to) {
  return copy_from(from, resize_on_device(to, from.sizes(), std::nullopt), false);
}

at::Scalar read_scalar(const Tensor& x) {
  ++stand_in_counts().host_reads;
  return on_host(x).item();
}

// One of CUDA's fused kernels, played by plain arithmetic on the host.
void imitate(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  NamedArguments arguments;
  const c10::IValue* value = torch::jit::last(*stack, schema.arguments().size()).begin();
  for (const c10::Argument& argument : schema.arguments()) {
    const bool is_tensor = value->isTensor() && value->toTensor().defined();
    TORCH_CHECK(!is_tensor || !value->toTensor().is_cpu(), schema.name(), ": ", argument.name(),
                " is on the host");
    arguments[argument.name()] = is_tensor ? on_host(value->toTensor()) : *value;
    ++value;
  }
  const std::string overload = schema.overload_name().empty() ? "" : "." + schema.overload_name();
  const std::vector<c10::IValue> results =
      cuda_imitations().at(schema.name() + overload)(arguments);

  const std::int64_t operators = stand_in_counts().operators;
  const c10::IValue out = stack->back();
  torch::jit::drop(stack, schema.arguments().size());
  if (arguments.contains("out") && results.empty()) stack->push_back(out);
  for (const c10::IValue& result : results) {
    const bool is_tensor = result.isTensor() && result.toTensor().defined();
    stack->push_back(is_tensor ? result.toTensor().to(kDevice) : result);
  }
  stand_in_counts().operators = operators + 1;
}

void fall_back(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto refuse_host_operand = [&](const c10::IValue& value) {
    if (!value.isTensor()) return;
    const Tensor& tensor = value.toTensor();
    TORCH_CHECK(!tensor.defined() || !tensor.is_cpu() || tensor.dim() == 0, op.schema().name(),
                ": expected all tensors to be on the same device");
  };
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    refuse_host_operand(argument);
    if (argument.isList()) std::ranges::for_each(argument.toListRef(), refuse_host_operand);
  }
  ++stand_in_counts().operators;
  in_fallback = true;
  const std::shared_ptr<void> restore(nullptr, [](void* /*unused*/) { in_fallback = false; });
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

struct CountingLauncher final : EmulatedLauncher {
  void launch(const std::string& kernel, const ops::LaunchGrid& grid,
              const void* arguments) const override {
    ++stand_in_counts().operators;
    EmulatedLauncher::launch(kernel, grid, arguments);
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", &empty);
  library.impl("empty_strided", &empty_strided);
  library.impl("resize_", &resize_on_device);
  library.impl("_copy_from", &copy_from);
  library.impl("_copy_from_and_resize", &copy_from_and_resize);
  library.impl("_local_scalar_dense", &read_scalar);
  library.impl("as_strided", &at::native::as_strided_tensorimpl);
  library.impl("view", &at::native::view);
  library.impl("_reshape_alias", &at::native::_reshape_alias);
  for (const auto& [name, imitation] : cuda_imitations()) {
    library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<&imitate>());
  }
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back>());
}

c10::Device stand_in_device() {
  [[maybe_unused]] static const bool installed = [] {
    static const Guard guard;
    static Hooks hooks;
    c10::register_privateuse1_backend("stand_in");
    c10::SetAllocator(c10::kPrivateUse1, new MeteredAllocator(kDevice));
    c10::impl::registerDeviceGuard(c10::kPrivateUse1, &guard);
    at::RegisterPrivateUse1HooksInterface(&hooks);
    return true;
  }();
  return kDevice;
}

c10::Device gpu_or_stand_in() {
  const char* wanted = std::getenv("ONMT_TEST_DEVICE");
  return wanted && std::string_view(wanted) == "cuda" ? c10::Device(c10::kCUDA, 0)
                                                      : stand_in_device();
}

ops::Backend backend_on(c10::Device device, at::ScalarType dtype, const DeviceOptions& options) {
  ops::Backend backend = ops::make_backend(device, dtype, options);
  if (device != kDevice) return backend;
  backend.launcher = std::make_shared<CountingLauncher>();
  return backend.with(backend.fusions);
}

StandInCounts& stand_in_counts() {
  static StandInCounts counts;
  return counts;
}

}  // namespace onmt::testing
