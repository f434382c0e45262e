# A folder includes only folders above it in this list; tests/layering.cmake holds us to that.
onmt_layer(base USES spdlog::spdlog ZLIB::ZLIB plain::archive plain::xxhash
  ICU::uc LibXml2::LibXml2 Threads::Threads plain::boost_program_options)
onmt_layer(options USES base_layer yaml-cpp::yaml-cpp)
set_property(SOURCE options/config.cpp PROPERTY COMPILE_DEFINITIONS ONMT_VERSION="${PROJECT_VERSION}")
onmt_layer(formats USES base_layer nlohmann_json::nlohmann_json plain::protobuf-lite)
onmt_layer(text USES options_layer formats_layer plain::sentencepiece_train plain::sentencepiece
  plain::pcre2-8 ICU::i18n)
# With its assertions, protobuf's inline code would need Abseil's libraries.
set_source_files_properties(formats/protobuf.cpp text/sentencepiece_file.cpp PROPERTIES
  COMPILE_DEFINITIONS NDEBUG SKIP_UNITY_BUILD_INCLUSION ON)
onmt_layer(hub USES text_layer ${CMAKE_DL_LIBS})
target_include_directories(hub_layer SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
onmt_layer(data USES text_layer nlohmann_json::nlohmann_json)
onmt_layer(metrics USES text_layer)
onmt_layer(report USES metrics_layer)
onmt_layer(document USES data_layer plain::cmark-gfm-extensions plain::cmark-gfm)
onmt_layer(device TORCH USES options_layer)
onmt_layer(ranks TORCH USES device_layer ${CMAKE_DL_LIBS})
onmt_layer(ops TORCH USES device_layer hwy::hwy)
onmt_layer(model TORCH USES ops_layer data_layer)
onmt_layer(memory TORCH USES model_layer)
onmt_layer(checkpoint TORCH USES memory_layer formats_layer)
onmt_layer(interop TORCH USES checkpoint_layer metrics_layer hub_layer)
onmt_layer(translate TORCH USES interop_layer document_layer)
onmt_layer(train TORCH USES translate_layer ranks_layer report_layer)
onmt_layer(serve TORCH USES translate_layer)
onmt_layer(commands TORCH USES train_layer serve_layer)
onmt_layer(api TORCH USES translate_layer)

# The server carries its web page. Only one of its files needs cpp-httplib, and none of LibTorch.
file(GLOB web_files CONFIGURE_DEPENDS serve/web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})
foreach(path IN LISTS web_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND embedded_web_files "{\"${name}\", R\"web(${text})web\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/web_files.inc CONTENT "@embedded_web_files@" @ONLY)
target_include_directories(serve_layer PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(serve_layer SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
set_source_files_properties(serve/http.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# For embedding: api/ and the layers that it reaches, with nothing else exported.
add_library(onmt SHARED $<TARGET_OBJECTS:api_layer>)
target_link_libraries(onmt PRIVATE translate_layer)
target_link_options(onmt PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/libonmt.map)
set_target_properties(onmt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# A unit keeps all the types that it catches, and this one catches LibTorch's.
set_source_files_properties(commands/process.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These stay objects of their own, so that the wheel can link others in their place.
set_source_files_properties(${ONMT_CUDA_SOURCES} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(LibTorch_HAS_CUDA)
  set_source_files_properties(${ONMT_CUDA_SOURCES} PROPERTIES COMPILE_DEFINITIONS ONMT_CUDA)
  onmt_embed_gpu_kernels(ops_layer)
endif()

# Vector code is compiled once for each instruction set. Those left out add build time and no speed,
# or have no fixed vector size. Unoptimised, it would be too slow to debug anything else with.
file(GLOB vector_sources CONFIGURE_DEPENDS ops/cpu/simd/*.cpp)
set(unused_targets "HWY_SSSE3|HWY_SSE4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV")
set_source_files_properties(${vector_sources} PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS $<$<CONFIG:Debug>:-O2>
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(${unused_targets})")

onmt_instrument(address FLAGS -fsanitize=address,undefined
  COMPILE_FLAGS -fsanitize-coverage=inline-8bit-counters,pc-table  # For the fuzzers.
  LAYERS base options formats text data metrics report document)
onmt_instrument(thread FLAGS -fsanitize=thread LAYERS base data translate serve)
