# Defines the target LibTorch::LibTorch, LibTorch_HAS_CUDA, LibTorch_NVRTC and LibTorch_LOADED_LATER.
#
# LibTorch's own CMake package insists on nvcc and on a host compiler that nvcc accepts. The build
# compiles no device code, so its headers and libraries are all that we look for.

find_library(LibTorch_CPU torch_cpu)
cmake_path(GET LibTorch_CPU PARENT_PATH torch_lib)
find_path(LibTorch_INCLUDE_DIR ATen/ATen.h HINTS ${torch_lib}/../include NO_CMAKE_PATH)
find_library(LibTorch_C10 c10 PATHS ${torch_lib} NO_DEFAULT_PATH)
find_library(LibTorch_C10_CUDA c10_cuda PATHS ${torch_lib} NO_DEFAULT_PATH)
find_library(LibTorch_CUDA torch_cuda PATHS ${torch_lib} NO_DEFAULT_PATH)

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

# A wheel also holds its own fmt, which must not hide the one that we link. So the compiler sees
# LibTorch's folders alone, through links.
set(torch_headers ${PROJECT_BINARY_DIR}/libtorch-include)
file(MAKE_DIRECTORY ${torch_headers})
foreach(folder ATen c10 caffe2 torch)
  file(CREATE_LINK ${LibTorch_INCLUDE_DIR}/${folder} ${torch_headers}/${folder} SYMBOLIC)
endforeach()

# A process has one OpenMP runtime, so if LibTorch brings its own, we link that.
find_library(OpenMP_gomp_LIBRARY libgomp.so.1 PATHS ${torch_lib} NO_DEFAULT_PATH)
find_package(OpenMP REQUIRED)

add_library(LibTorch::LibTorch INTERFACE IMPORTED)
target_include_directories(LibTorch::LibTorch INTERFACE ${torch_headers})
# Without OpenMP, at::parallel_for silently compiles to a serial loop.
target_link_libraries(LibTorch::LibTorch INTERFACE ${LibTorch_CPU} ${LibTorch_C10} OpenMP::OpenMP_CXX)

# Libraries that are opened while a program runs, so no linker knows of them: MKL's kernels for each
# processor, and below, CUDA's run-time compiler.
file(GLOB LibTorch_LOADED_LATER
  ${torch_lib}/libmkl_def.so.* ${torch_lib}/libmkl_mc*.so.* ${torch_lib}/libmkl_avx*.so.*
  ${torch_lib}/libmkl_vml_*.so.*)

if(LibTorch_CUDA)
  set(LibTorch_HAS_CUDA ON)

  # Headers must be those of the libraries that LibTorch loads. pip puts both in nvidia/, beside
  # torch/, but leaves crt/ and nv/ to the toolkit that has nvcc.
  cmake_path(SET wheels NORMALIZE ${torch_lib}/../../nvidia)
  file(GLOB wheel_roots ${wheels}/*)
  find_program(LibTorch_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  set(cuda_roots ${wheel_roots} ${torch_lib}/.. $ENV{CUDA_HOME} /usr/local/cuda)
  if(LibTorch_NVCC)
    file(REAL_PATH ${LibTorch_NVCC} nvcc)
    cmake_path(GET nvcc PARENT_PATH nvcc_folder)
    list(INSERT cuda_roots -1 ${nvcc_folder}/..)
  endif()

  # These, and the C++ frontend, are what ProcessGroupNCCL.hpp includes.
  target_include_directories(LibTorch::LibTorch INTERFACE ${torch_headers}/torch/csrc/api/include)
  foreach(header nccl.h cuda.h cuda_runtime_api.h nvrtc.h cublas_v2.h cusparse.h cusolverDn.h
      crt/host_config.h nv/target)
    string(MAKE_C_IDENTIFIER LibTorch_${header}_DIR folder)
    find_path(${folder} ${header} REQUIRED HINTS ${cuda_roots} NO_CMAKE_PATH
      PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
    target_include_directories(LibTorch::LibTorch INTERFACE ${${folder}})
  endforeach()
  # Wheels have no unversioned names.
  find_library(LibTorch_CUDART NAMES cudart libcudart.so.13 libcudart.so.12 NAMES_PER_DIR REQUIRED
    HINTS ${cuda_roots} PATH_SUFFIXES lib lib64 NO_CMAKE_PATH)
  find_library(LibTorch_NVRTC NAMES nvrtc libnvrtc.so.13 libnvrtc.so.12 NAMES_PER_DIR REQUIRED
    HINTS ${cuda_roots} PATH_SUFFIXES lib lib64 NO_CMAKE_PATH)

  # Loading torch_cuda registers its kernels, so it must stay linked even if no symbol is used.
  target_link_libraries(LibTorch::LibTorch INTERFACE
    "-Wl,--push-state,--no-as-needed" ${LibTorch_CUDA} "-Wl,--pop-state"
    ${LibTorch_C10_CUDA} ${LibTorch_CUDART})

  cmake_path(GET LibTorch_NVRTC PARENT_PATH cuda_lib)
  file(GLOB run_time_compiler ${torch_lib}/libcaffe2_nvrtc.so
    ${cuda_lib}/libnvrtc.so.* ${cuda_lib}/libnvrtc-builtins.so.*)
  list(APPEND LibTorch_LOADED_LATER ${run_time_compiler})
endif()
