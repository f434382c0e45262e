add_executable(data_bench data_bench.cpp)
target_link_libraries(data_bench PRIVATE data_layer)

add_executable(tokenizer_bench tokenizer_bench.cpp)
target_link_libraries(tokenizer_bench PRIVATE text_layer)

if(LibTorch_HAS_CUDA)
  add_executable(kernel_bench kernels/kernel_bench.cpp kernels/stopwatch.cpp)
  target_link_libraries(kernel_bench PRIVATE commands_layer)
  target_precompile_headers(kernel_bench REUSE_FROM torch_pch)
  # Without NDEBUG, RecordFunction checks a flag that only a debug build of LibTorch sets.
  set_source_files_properties(kernels/stopwatch.cpp PROPERTIES
    COMPILE_DEFINITIONS NDEBUG SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()
