# Parsing LibTorch's headers takes ten seconds a file, so all its users share one precompiled copy.
file(CONFIGURE OUTPUT torch_pch.cpp CONTENT "")
add_library(torch_pch OBJECT ${CMAKE_CURRENT_BINARY_DIR}/torch_pch.cpp)
target_link_libraries(torch_pch PRIVATE LibTorch::LibTorch spdlog::spdlog)
target_precompile_headers(torch_pch PRIVATE
  <ATen/ATen.h> <ATen/Parallel.h> <filesystem> <fmt/format.h> <fmt/ranges.h>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_compile_options(torch_pch PRIVATE "SHELL:-Xclang -fno-pch-timestamp")  # for ccache
endif()

# onmt_layer(<folder> [TORCH] [USES <targets>...]) makes onmt/<folder> the library <folder>_layer.
function(onmt_layer name)
  cmake_parse_arguments(ARG "TORCH" "" "USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_library(${name}_layer STATIC ${sources})
  target_include_directories(${name}_layer PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_layer PUBLIC ${ARG_USES})
  if(ARG_TORCH)
    target_link_libraries(${name}_layer PUBLIC
      $<$<NOT:$<BOOL:$<TARGET_PROPERTY:WITHOUT_LIBTORCH>>>:LibTorch::LibTorch>)
    target_precompile_headers(${name}_layer REUSE_FROM torch_pch)
  endif()
endfunction()
