# The mock takes the driver's name, so that LibTorch finds it when it opens the driver and NVML.
file(GLOB mock_sources CONFIGURE_DEPENDS mock/*.cpp)
add_library(mock_cuda SHARED ${mock_sources})
target_include_directories(mock_cuda PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(mock_cuda SYSTEM PRIVATE
  $<TARGET_PROPERTY:LibTorch::LibTorch,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(mock_cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock UNITY_BUILD OFF EXCLUDE_FROM_ALL ON)
add_custom_command(TARGET mock_cuda POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
  libcuda.so.1 $<TARGET_FILE_DIR:mock_cuda>/libnvidia-ml.so.1)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cuda_test EXCLUDE_FROM_ALL ${sources} ../end_to_end/process.cpp ../end_to_end/programs.cpp)
target_link_libraries(cuda_test PRIVATE mock_cuda metered torch_test_support commands_layer)
target_compile_options(cuda_test PRIVATE -O0)
target_precompile_headers(cuda_test REUSE_FROM torch_test_support)
target_compile_definitions(cuda_test PRIVATE ONMT_PROGRAM_DIR="$<TARGET_FILE_DIR:onmt_train>")
find_program(NVDISASM nvdisasm)
target_compile_definitions(cuda_test PRIVATE ONMT_NVDISASM="${NVDISASM}")
add_dependencies(cuda_test programs)
# Without NDEBUG, RecordFunction checks a flag that only a debug build of LibTorch sets.
set_source_files_properties(traffic.cpp PROPERTIES
  COMPILE_DEFINITIONS NDEBUG SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# These run only when `make test-cuda` asks for the configuration "mock".
function(onmt_mock_test name card filter)
  add_test(NAME ${name} CONFIGURATIONS mock COMMAND cuda_test --gtest_filter=${filter})
  set_property(TEST ${name} PROPERTY LABELS mock)
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    ONMT_MOCK_CARD=${card} LD_PRELOAD=$<TARGET_FILE:mock_cuda> LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock_cuda>
    XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache OMP_NUM_THREADS=1)
endfunction()

foreach(card 86 89 90 120)
  onmt_mock_test(mock_sm_${card} ${card} EveryCard*)
endforeach()
onmt_mock_test(mock_once 89 -EveryCard*)
