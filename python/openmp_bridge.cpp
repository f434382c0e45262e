// Clang compiles at::parallel_for into a call to LLVM's OpenMP runtime, but pip's torch runs on
// GNU's. Two runtimes would each keep threads of their own, and LibTorch would not know that it is
// inside one of our loops. So that one call is passed on to GNU's. Any other OpenMP construct fails
// to link.
#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <tuple>

extern "C" void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
extern "C" int omp_get_thread_num();

namespace {

// A parallel region's body takes the thread's number twice, then a word for each shared variable.
using Body = void (*)(std::int32_t*, std::int32_t*, ...);

struct Region {
  Body body;
  std::array<void*, 16> shared{};
};

// The caller clears the stack, so the body may be passed more words than it takes.
void run(void* data) {
  const Region& region = *static_cast<const Region*>(data);
  std::int32_t thread = omp_get_thread_num();
  std::apply([&](auto... shared) { region.body(&thread, &thread, shared...); }, region.shared);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): the compiler chose the name.
extern "C" void __kmpc_fork_call(void* /*location*/, std::int32_t count, Body body, ...) {
  Region region{body};
  if (count > std::ssize(region.shared)) {
    std::fputs("pyonmt: a parallel region shares too many variables\n", stderr);
    std::abort();
  }
  va_list arguments;
  va_start(arguments, body);
  for (std::int32_t i = 0; i < count; ++i) region.shared[i] = va_arg(arguments, void*);
  va_end(arguments);
  GOMP_parallel(run, &region, /*threads=*/0, /*flags=*/0);
}
