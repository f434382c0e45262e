find_package(GTest CONFIG REQUIRED)

add_library(test_support STATIC support/files.cpp)
target_link_libraries(test_support PUBLIC base_layer GTest::gmock GTest::gtest_main)
target_compile_definitions(test_support PRIVATE ONMT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# onmt_tests(<folder> [TORCH] [SHARDS <n>] [USES <targets>...]) makes tests/<folder> the program
# <folder>_test. CTest runs its shards side by side.
function(onmt_tests name)
  cmake_parse_arguments(ARG "TORCH" "SHARDS" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_support ${ARG_USES})
  target_compile_options(${name}_test PRIVATE -O0)  # Test bodies are slow to optimise, quick to run.
  if(ARG_TORCH)
    target_link_libraries(${name}_test PRIVATE torch_test_support)
    target_precompile_headers(${name}_test REUSE_FROM torch_test_support)
  endif()
  # Test programs share the cores, so each takes one thread unless it asks, and none spins.
  set(environment OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive HF_HUB_OFFLINE=1)
  if(NOT ARG_SHARDS)
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
    return()
  endif()
  math(EXPR last "${ARG_SHARDS} - 1")
  foreach(shard RANGE ${last})
    add_test(NAME ${name}_${shard} COMMAND ${name}_test)
    set_property(TEST ${name}_${shard} PROPERTY ENVIRONMENT
      ${environment} GTEST_TOTAL_SHARDS=${ARG_SHARDS} GTEST_SHARD_INDEX=${shard})
  endforeach()
endfunction()

foreach(layer base options text data metrics report document interop)
  onmt_tests(${layer} USES ${layer}_layer)
endforeach()
target_link_libraries(text_test PRIVATE nlohmann_json::nlohmann_json)
onmt_tests(formats USES report_layer)

add_subdirectory(emulator)
add_library(torch_test_support STATIC
  support/cuda_imitations.cpp support/models.cpp support/plain_transformer.cpp support/stand_in.cpp)
target_link_libraries(torch_test_support PUBLIC test_support commands_layer emulator)
target_compile_options(torch_test_support PRIVATE -O0)
target_precompile_headers(torch_test_support PRIVATE <ATen/ATen.h> <fmt/format.h> <gmock/gmock.h>)

add_library(metered OBJECT support/metered.cpp)
target_link_libraries(metered PRIVATE device_layer)

foreach(layer device ops model memory checkpoint translate train)
  onmt_tests(${layer} TORCH USES metered)
endforeach()

onmt_tests(kernels TORCH USES sanitized_emulator)
if(LibTorch_HAS_CUDA)
  add_subdirectory(cuda)
endif()

add_test(NAME layering
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layering.cmake)

onmt_tests(api USES onmt nlohmann_json::nlohmann_json)
onmt_tests(commands USES commands_layer)
onmt_tests(end_to_end SHARDS 8 USES formats_layer metrics_layer)
add_dependencies(end_to_end_test programs)
target_compile_definitions(end_to_end_test PRIVATE ONMT_PROGRAM_DIR="$<TARGET_FILE_DIR:onmt_train>")
target_precompile_headers(end_to_end_test PRIVATE <fmt/ranges.h> <gmock/gmock.h> <nlohmann/json.hpp>)

onmt_tests(serve USES serve_layer)

# `make test-sanitizers` links the tests again, with instrumented layers.
add_custom_target(sanitized_tests)
function(onmt_sanitized_test name sanitizer)
  set(program ${name}_${sanitizer}_test)
  onmt_instrumented_program(${program} ${sanitizer} $<TARGET_OBJECTS:${name}_test>)
  get_target_property(libraries ${name}_test LINK_LIBRARIES)
  target_link_libraries(${program} PRIVATE ${libraries})
  add_dependencies(sanitized_tests ${program})
  add_test(NAME ${name}_${sanitizer} COMMAND ${program} ${ARGN} CONFIGURATIONS sanitized)
  set_tests_properties(${name}_${sanitizer} PROPERTIES LABELS sanitized
    ENVIRONMENT_MODIFICATION "OMP_NUM_THREADS=set:1;HF_HUB_OFFLINE=set:1;ONMT_TEST_DATA=unset:")
endfunction()

foreach(layer data text metrics base options formats report document)  # The slowest first.
  onmt_sanitized_test(${layer} address --gtest_filter=-Quality.AModel*)  # Those take minutes.
endforeach()
onmt_sanitized_test(data thread --gtest_filter=*Stream*)
onmt_sanitized_test(translate thread --gtest_filter=Scheduler.*)
onmt_sanitized_test(serve thread)
add_subdirectory(fuzz)
