// The calls of CUDA's runtime that have a result. See no_ops.cpp for the others.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/cuda/mock/card.h"

using onmt::mock::Card;

namespace {

// The symbol of each kernel that a library has registered, by the address of its host function.
auto& kernel_names() {
  static auto& names = *new std::unordered_map<const void*, const char*>;
  return names;
}

// What stands between the angle brackets of a launch.
struct Configuration {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

thread_local Configuration pushed;
thread_local cudaError_t last_error = cudaSuccess;

cudaError_t launch(const void* kernel, dim3 grid, dim3 block, std::size_t shared_bytes) {
  if (Card::get().launch(kernel_names().at(kernel), grid, block, shared_bytes)) return cudaSuccess;
  return last_error = cudaErrorInvalidConfiguration;
}

template <class T, class Value>
cudaError_t answer(T* result, Value value) {
  *result = static_cast<T>(value);
  return cudaSuccess;
}

}  // namespace

// The names are CUDA's, and the parameters' names are ours.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

// ---- What nvcc's generated code calls

void** __cudaRegisterFatBinary(void*) {
  static void* handle = nullptr;
  return &handle;
}

void __cudaRegisterFunction(void**, const char* host_function, char*, const char* symbol) {
  kernel_names()[host_function] = symbol;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* host_function) {
  return answer(kernel, host_function);
}

cudaError_t __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                        cudaStream_t stream) {
  return answer(&pushed, Configuration{grid, block, shared_bytes, stream});
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       cudaStream_t* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared_bytes = pushed.shared_bytes;
  return answer(stream, pushed.stream);
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void**,
                               std::size_t shared_bytes, cudaStream_t) {
  return launch(kernel, grid, block, shared_bytes);
}

// ---- Kernels

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void**,
                             std::size_t shared_bytes, cudaStream_t) {
  return launch(kernel, grid, block, shared_bytes);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void**) {
  return launch(kernel, config->gridDim, config->blockDim, config->dynamicSmemBytes);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  *attributes = {};
  attributes->maxThreadsPerBlock = Card::get().properties().maxThreadsPerBlock;
  // LibTorch has no code of its own for sm_89.
  const int capability = Card::get().capability();
  attributes->ptxVersion = attributes->binaryVersion = capability == 89 ? 86 : capability;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   std::size_t, unsigned) {
  return answer(blocks, 2);
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

// ---- The card

cudaError_t cudaDriverGetVersion(int* version) {
  return answer(version, Card::get().has_quirk("old-driver") ? 11080 : CUDART_VERSION);
}

cudaError_t cudaGetDeviceCount(int* count) {
  return Card::get().has_quirk("old-driver") ? cudaErrorInsufficientDriver : answer(count, 1);
}

cudaError_t cudaGetDevice(int* index) { return answer(index, 0); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return answer(properties, Card::get().properties());
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  const cudaDeviceProp& card = Card::get().properties();
  const std::map<cudaDeviceAttr, std::int64_t> known{
      {cudaDevAttrComputeCapabilityMajor, card.major},
      {cudaDevAttrComputeCapabilityMinor, card.minor},
      {cudaDevAttrMultiProcessorCount, card.multiProcessorCount},
      {cudaDevAttrWarpSize, card.warpSize},
      {cudaDevAttrMaxGridDimX, card.maxGridSize[0]},
      {cudaDevAttrMaxThreadsPerBlock, card.maxThreadsPerBlock},
      {cudaDevAttrMaxThreadsPerMultiProcessor, card.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, card.maxBlocksPerMultiProcessor},
      {cudaDevAttrMaxRegistersPerMultiprocessor, card.regsPerMultiprocessor},
      {cudaDevAttrMaxSharedMemoryPerBlock, card.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, card.sharedMemPerMultiprocessor}};
  return known.contains(attribute) ? answer(value, known.at(attribute)) : cudaErrorInvalidValue;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* result) {
  *function = dlsym(RTLD_DEFAULT, name);
  // LibTorch insists on finding many functions that it will not call.
  if (*function == nullptr)
    *function = reinterpret_cast<void*>(+[] { return cudaErrorNotSupported; });
  return result ? answer(result, cudaDriverEntryPointSuccess) : cudaSuccess;
}

// ---- Memory

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  constexpr std::size_t kContextBytes = 400 << 20;
  *total = Card::get().properties().totalGlobalMem;
  return answer(free, *total - kContextBytes - Card::get().counts().allocated_bytes);
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  *address = onmt::mock::reserve_addresses(bytes);
  return Card::get().allocate(reinterpret_cast<std::uintptr_t>(*address), bytes)
             ? cudaSuccess
             : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* address) {
  Card::get().release(reinterpret_cast<std::uintptr_t>(address));
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned) {
  return answer(address, std::malloc(bytes));
}

cudaError_t cudaFreeHost(void* address) {
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
  return answer(attributes, cudaPointerAttributes{.type = cudaMemoryTypeUnregistered});
}

cudaError_t cudaMemcpyAsync(void* to, const void*, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  if (kind == cudaMemcpyDeviceToHost) std::memset(to, 0, bytes);
  Card::get().queue(kind == cudaMemcpyDeviceToHost   ? "download"
                    : kind == cudaMemcpyHostToDevice ? "upload"
                                                     : "copy");
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void*, int, std::size_t, cudaStream_t) {
  Card::get().queue("fill");
  return cudaSuccess;
}

// ---- Streams and events

cudaError_t cudaStreamSynchronize(cudaStream_t) { return Card::get().status(); }
cudaError_t cudaDeviceSynchronize() { return Card::get().status(); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return Card::get().status(); }

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return answer(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return answer(greatest, -5);
}

struct CUevent_st {
  float milliseconds = 0;
};

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return answer(event, new CUevent_st);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return answer(&event->milliseconds, Card::get().milliseconds());
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return answer(milliseconds, end->milliseconds - start->milliseconds);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
