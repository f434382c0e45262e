// The calls of CUDA's driver that have a result. See no_ops.cpp for the others.
#include <cuda.h>
#include <elf.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>

#include "tests/cuda/mock/card.h"

using onmt::mock::Card;

struct CUmod_st {
  std::string cubin;
};

struct CUfunc_st {
  std::string symbol;
  unsigned most_shared_bytes = 48 << 10;  // Until it asks for more.
};

namespace {

// The size of an ELF file, whose two tables of headers come last.
std::size_t file_size(const Elf64_Ehdr& header) {
  return std::max(header.e_shoff + header.e_shnum * header.e_shentsize,
                  header.e_phoff + header.e_phnum * header.e_phentsize);
}

// Where a cubin keeps its compute capability depends on the version of its ABI.
int capability_of(const Elf64_Ehdr& header) {
  return static_cast<int>(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "the mock card refuses";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED &&
           !Card::get().has_quirk("no-virtual-memory");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned* flags, int* active) {
  *flags = 0;
  *active = 1;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(&Card::get());
  return CUDA_SUCCESS;
}

// ---- Kernels that were compiled at run time

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof(header));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return CUDA_ERROR_INVALID_IMAGE;
  if (capability_of(header) != Card::get().capability()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  *module = new CUmod_st{{static_cast<const char*>(image), file_size(header)}};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* symbol) {
  if (module->cubin.find(std::string(".text.") + symbol) == std::string::npos) {
    return CUDA_ERROR_NOT_FOUND;
  }
  *function = new CUfunc_st{symbol};
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
  function->most_shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream, void**, void**) {
  if (Card::get().status() != cudaSuccess) return CUDA_ERROR_ILLEGAL_ADDRESS;
  const bool starts = shared_bytes <= function->most_shared_bytes &&
                      Card::get().launch(function->symbol, {grid_x, grid_y, grid_z},
                                         {block_x, block_y, block_z}, shared_bytes);
  const bool waits = std::getenv("CUDA_LAUNCH_BLOCKING") != nullptr;
  if (waits && Card::get().status() != cudaSuccess) return CUDA_ERROR_ILLEGAL_ADDRESS;
  return starts ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// ---- Segments that can grow

CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t, CUdeviceptr,
                             unsigned long long) {
  if (Card::get().has_quirk("no-virtual-memory")) return CUDA_ERROR_NOT_SUPPORTED;
  *address = reinterpret_cast<CUdeviceptr>(onmt::mock::reserve_addresses(bytes));
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t bytes,
                     const CUmemAllocationProp*, unsigned long long) {
  static std::atomic<CUmemGenericAllocationHandle> handles = 0;
  *handle = ++handles;
  return Card::get().allocate(*handle, bytes) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  Card::get().release(handle);
  return CUDA_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
