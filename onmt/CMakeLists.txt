# A folder includes only folders above it in this list; tests/layering.cmake holds us to that.
onmt_layer(base USES spdlog::spdlog ZLIB::ZLIB plain::xxhash plain::utf8proc Threads::Threads)

onmt_layer(options USES onmt_base yaml-cpp::yaml-cpp)
set_property(SOURCE options/config.cpp PROPERTY COMPILE_DEFINITIONS ONMT_VERSION="${PROJECT_VERSION}")

onmt_layer(text USES onmt_options sentencepiece sentencepiece_train)

onmt_layer(data USES onmt_text nlohmann_json::nlohmann_json)

onmt_layer(metrics USES onmt_base nlohmann_json::nlohmann_json)

onmt_layer(formats USES onmt_base nlohmann_json::nlohmann_json)

