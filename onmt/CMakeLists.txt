# A folder includes only folders above it in this list; tests/layering.cmake holds us to that.
onmt_layer(base USES spdlog::spdlog ZLIB::ZLIB plain::xxhash plain::utf8proc Threads::Threads)
onmt_layer(options USES base_layer yaml-cpp::yaml-cpp)
set_property(SOURCE options/config.cpp PROPERTY COMPILE_DEFINITIONS ONMT_VERSION="${PROJECT_VERSION}")
onmt_layer(text USES options_layer sentencepiece sentencepiece_train)
onmt_layer(data USES text_layer nlohmann_json::nlohmann_json)
onmt_layer(metrics USES base_layer nlohmann_json::nlohmann_json)
onmt_layer(formats USES base_layer nlohmann_json::nlohmann_json)
onmt_layer(device TORCH USES options_layer ${CMAKE_DL_LIBS})
onmt_layer(ops TORCH USES device_layer hwy::hwy)
onmt_layer(model TORCH USES ops_layer data_layer)
onmt_layer(memory TORCH USES model_layer)
onmt_layer(checkpoint TORCH USES memory_layer formats_layer)
onmt_layer(interop TORCH USES checkpoint_layer)
onmt_layer(translate TORCH USES interop_layer)
onmt_layer(train TORCH USES translate_layer metrics_layer)
onmt_layer(commands TORCH USES train_layer)

if(LibTorch_HAS_CUDA)
  set_source_files_properties(device/cuda.cpp device/nccl.cpp PROPERTIES COMPILE_DEFINITIONS ONMT_CUDA)
endif()

# Vector code is compiled once for each instruction set. Those left out add build time and no speed,
# or have no fixed vector size.
file(GLOB vector_sources CONFIGURE_DEPENDS ops/cpu/simd/*.cpp)
set(unused_targets "HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV")
set_source_files_properties(${vector_sources} PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(${unused_targets})")
