# Our GPU kernels are compiled at run time, so a CUDA build carries their source.
if(NOT LibTorch_HAS_CUDA)
  return()
endif()

file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} onmt/ops/cuda/kernels/*)
list(APPEND kernel_files onmt/ops/activation.h onmt/ops/dropout_hash.h onmt/ops/update_math.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
set(embedded "")
foreach(path IN LISTS kernel_files)
  file(READ ${path} text)
  string(APPEND embedded "{\"${path}\", R\"source(${text})source\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/kernel_sources.inc CONTENT "@embedded@" @ONLY)

target_include_directories(ops_layer PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(ops_layer PRIVATE ${LibTorch_NVRTC})
set_source_files_properties(onmt/ops/cuda/compiler.cpp onmt/ops/cuda/launcher.cpp
  TARGET_DIRECTORY ops_layer PROPERTIES COMPILE_DEFINITIONS ONMT_CUDA)
