# The only sources that differ with CUDA. They then need the definition ONMT_CUDA.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH ONMT_ROOT)
set(ONMT_CUDA_SOURCES device/cuda.cpp ranks/nccl.cpp ops/cuda/compiler.cpp ops/cuda/launcher.cpp)
list(TRANSFORM ONMT_CUDA_SOURCES PREPEND ${ONMT_ROOT}/onmt/)

# Our GPU kernels are compiled at run time, so the target with compiler.cpp carries their source.
function(onmt_embed_gpu_kernels target)
  file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${ONMT_ROOT} ${ONMT_ROOT}/onmt/ops/cuda/kernels/*)
  list(APPEND kernel_files onmt/ops/activation.h onmt/ops/dropout_hash.h onmt/ops/update_math.h)
  set(embedded "")
  foreach(path IN LISTS kernel_files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ONMT_ROOT}/${path})
    file(READ ${ONMT_ROOT}/${path} text)
    string(APPEND embedded "{\"${path}\", R\"source(${text})source\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/kernel_sources.inc CONTENT "@embedded@" @ONLY)

  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(${target} PRIVATE ${LibTorch_NVRTC} ${CMAKE_DL_LIBS})
endfunction()
