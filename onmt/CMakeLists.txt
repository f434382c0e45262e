# A folder includes only folders above it in this list; tests/layering.cmake holds us to that.
onmt_layer(base USES spdlog::spdlog ZLIB::ZLIB plain::xxhash plain::utf8proc Threads::Threads)

onmt_layer(options USES onmt_base yaml-cpp::yaml-cpp)
set_property(SOURCE options/config.cpp PROPERTY COMPILE_DEFINITIONS ONMT_VERSION="${PROJECT_VERSION}")

onmt_layer(text USES onmt_options sentencepiece sentencepiece_train)

onmt_layer(data USES onmt_text nlohmann_json::nlohmann_json)

onmt_layer(metrics USES onmt_base nlohmann_json::nlohmann_json)

onmt_layer(formats USES onmt_base nlohmann_json::nlohmann_json)

onmt_layer(device TORCH USES onmt_options)
onmt_layer(ops TORCH USES onmt_device hwy::hwy)
onmt_layer(model TORCH USES onmt_ops onmt_data)
onmt_layer(memory TORCH USES onmt_model)
onmt_layer(checkpoint TORCH USES onmt_memory onmt_formats)
onmt_layer(interop TORCH USES onmt_checkpoint)
onmt_layer(translate TORCH USES onmt_interop)
onmt_layer(train TORCH USES onmt_translate onmt_metrics)
onmt_layer(commands TORCH USES onmt_train)

if(LibTorch_HAS_CUDA)
  set_source_files_properties(device/cuda.cpp PROPERTIES COMPILE_DEFINITIONS ONMT_CUDA)
endif()

# Vector code is compiled once for each instruction set. Those left out add build time and no speed,
# or have no fixed vector size.
file(GLOB vector_sources CONFIGURE_DEPENDS ops/cpu/simd/*.cpp)
set(unused_targets "HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV")
set_source_files_properties(${vector_sources} PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(${unused_targets})")
