# Defines the target LibTorch::LibTorch, and LibTorch_HAS_CUDA.
#
# LibTorch's own CMake package insists on nvcc and on a host compiler that nvcc accepts. We compile
# no device code, so its headers and libraries are all that we look for.

find_path(LibTorch_INCLUDE_DIR ATen/ATen.h)
find_library(LibTorch_C10 c10)
find_library(LibTorch_CPU torch_cpu)
find_library(LibTorch_C10_CUDA c10_cuda)
find_library(LibTorch_CUDA torch_cuda)

set(version_header ${LibTorch_INCLUDE_DIR}/torch/headeronly/version.h)
if(EXISTS ${version_header})
  file(READ ${version_header} version_text)
  string(REGEX MATCH "\"([0-9]+\\.[0-9]+\\.[0-9]+)" _ "${version_text}")
  set(LibTorch_VERSION ${CMAKE_MATCH_1})
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_CPU LibTorch_C10 LibTorch_INCLUDE_DIR LibTorch_VERSION
  VERSION_VAR LibTorch_VERSION)

add_library(LibTorch::LibTorch INTERFACE IMPORTED)
target_include_directories(LibTorch::LibTorch INTERFACE ${LibTorch_INCLUDE_DIR})
# Without OpenMP, at::parallel_for silently compiles to a serial loop.
target_link_libraries(LibTorch::LibTorch INTERFACE ${LibTorch_CPU} ${LibTorch_C10} OpenMP::OpenMP_CXX)

if(LibTorch_CUDA)
  set(LibTorch_HAS_CUDA ON)
  find_path(LibTorch_CUDA_INCLUDE_DIR cuda_runtime_api.h REQUIRED
    HINTS ENV CUDA_HOME /usr/local/cuda
    PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
  target_include_directories(LibTorch::LibTorch INTERFACE ${LibTorch_CUDA_INCLUDE_DIR})
  # Loading torch_cuda registers its kernels, so it must stay linked though no symbol is used.
  target_link_libraries(LibTorch::LibTorch INTERFACE
    "-Wl,--push-state,--no-as-needed" ${LibTorch_CUDA} "-Wl,--pop-state" ${LibTorch_C10_CUDA})
endif()
