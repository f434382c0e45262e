#include "tests/cuda/traffic.h"

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <set>

#include "tests/cuda/mock/mock.h"

namespace onmt::testing {
namespace {

struct Tracer {
  std::int64_t bytes = 0;
  std::int64_t kernels_seen =
      0;  // Launches other than GEMMs that an operator has been charged for.
};

Tracer tracer;

struct Entered : at::ObserverContext {
  std::int64_t unseen_before = 0;
  std::int64_t operand_bytes = 0;
};

std::int64_t unseen_kernels() {
  return mock::counts().launches - mock::counts().gemms - tracer.kernels_seen;
}

// An axis that is only repeated is read once.
std::int64_t bytes_of(const c10::IValue& value) {
  std::int64_t bytes = 0;
  if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) bytes += bytes_of(item);
  } else if (value.isTensor() && value.toTensor().defined() && value.toTensor().is_cuda()) {
    const at::Tensor& x = value.toTensor();
    bytes = x.element_size();
    for (int axis = 0; axis < x.dim(); ++axis) bytes *= x.stride(axis) == 0 ? 1 : x.size(axis);
  }
  return bytes;
}

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  const std::string_view name = call.name();
  auto inputs = call.inputs();
  // The first argument of these is only written, and so counts as their result alone.
  static const std::set<std::string_view> kOverwriting{"aten::copy_", "aten::fill_", "aten::zero_"};
  if (kOverwriting.contains(name)) inputs = inputs.slice(1);

  auto entered = std::make_unique<Entered>();
  entered->unseen_before = unseen_kernels();
  for (const c10::IValue& input : inputs) entered->operand_bytes += bytes_of(input);
  const bool is_column_sum = name.starts_with("aten::addmm") && inputs[1].toTensor().size(0) == 1;
  if (is_column_sum) tracer.bytes += entered->operand_bytes;
  return entered;
}

void leave(const at::RecordFunction& call, at::ObserverContext* context) {
  const auto& entered = static_cast<const Entered&>(*context);
  const std::int64_t own_kernels = unseen_kernels() - entered.unseen_before;
  if (own_kernels == 0) return;
  tracer.kernels_seen += own_kernels;
  tracer.bytes += entered.operand_bytes;
  for (const c10::IValue& output : call.outputs()) tracer.bytes += bytes_of(output);
}

}  // namespace

Traffic traffic_of(const std::function<void()>& work) {
  tracer = {};
  const std::int64_t launches_before = mock::counts().launches;
  const at::CallbackHandle handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(enter, leave).needsInputs(true).needsOutputs(true));
  const auto stop = c10::make_scope_exit([&] { at::removeCallback(handle); });
  work();
  return {mock::counts().launches - launches_before, tracer.bytes};
}

}  // namespace onmt::testing
