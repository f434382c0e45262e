#include "bench/kernels/stopwatch.h"

#include <ATen/core/Tensor.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/Sleep.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <map>

namespace onmt::bench {
namespace {

// A stretch of the current stream, from its construction to `end`.
class Span {
 public:
  explicit Span(std::string title = {}) : name(std::move(title)) { start_.record(); }

  void end() { end_.record(); }

  double milliseconds() const {
    end_.synchronize();
    return start_.elapsed_time(end_);
  }

  std::string name;

 private:
  at::cuda::CUDAEvent start_{cudaEventDefault};
  at::cuda::CUDAEvent end_{cudaEventDefault};
};

// Keeps the card busy for about 100 us, in which the host queues a whole span behind it.
void let_the_host_get_ahead() { at::cuda::sleep(200'000); }

// LibTorch's callbacks can capture nothing.
std::deque<Span> spans;
int depth = 0;

std::string name_of(const at::RecordFunction& call) {
  std::string name = call.name();
  const bool adds = name.starts_with("aten::addmm");
  if (!adds && name != "aten::mm") return name;
  for (const c10::IValue& input : call.inputs().slice(adds ? 1 : 0, 2))
    name += fmt::format(" {}", fmt::join(input.toTensor().sizes(), "x"));
  return name;
}

// An operator that another calls counts as part of that one.
std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  if (depth++ > 0) return nullptr;
  std::string name = name_of(call);
  let_the_host_get_ahead();
  spans.emplace_back(std::move(name));
  return nullptr;
}

void leave(const at::RecordFunction& /*call*/, at::ObserverContext* /*context*/) {
  if (--depth == 0) spans.back().end();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// What the two events take by themselves.
double empty_span_milliseconds() {
  std::vector<double> times(15);
  for (double& time : times) {
    let_the_host_get_ahead();
    Span span;
    span.end();
    time = span.milliseconds();
  }
  return median(times);
}

}  // namespace

double milliseconds_of(const std::function<void()>& work) {
  work();
  std::vector<double> times(5);
  for (double& time : times) {
    Span span;
    work();
    span.end();
    time = span.milliseconds();
  }
  return median(times);
}

std::vector<KernelTime> kernel_times(const std::function<void()>& work) {
  {
    const at::CallbackHandle handle =
        at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave).needsInputs(true));
    const auto stop = c10::make_scope_exit([&] { at::removeCallback(handle); });
    work();
  }
  const double overhead = empty_span_milliseconds();
  std::map<std::string, KernelTime> by_name;
  for (const Span& span : std::exchange(spans, {})) {
    KernelTime& sum = by_name.try_emplace(span.name, KernelTime{span.name}).first->second;
    ++sum.calls;
    sum.milliseconds += span.milliseconds() - overhead;
  }
  std::vector<KernelTime> times;
  for (const auto& [name, time] : by_name) {
    // Views and allocations launch nothing, and no kernel is as short as this.
    if (time.milliseconds / time.calls > 0.0005) times.push_back(time);
  }
  std::ranges::sort(times, std::greater(), &KernelTime::milliseconds);
  return times;
}

}  // namespace onmt::bench
