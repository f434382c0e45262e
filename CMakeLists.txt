cmake_minimum_required(VERSION 3.25)
project(onmt VERSION 0.2.0 LANGUAGES CXX)

option(ONMT_TESTS "Build the test suite" ON)
option(ONMT_BUNDLE "Install copies of the libraries that the programs load" ON)
set(ONMT_SANITIZE "" CACHE STRING "Sanitizers, as given to -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# With CMAKE_UNITY_BUILD a folder is one unit, so a clash of local names cannot come and go.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "Files in a unit; 0 is the whole folder")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# The layers also go into libonmt.so. CMake's own switch would give programs -fPIE instead, and they
# could then share no precompiled header with a library.
add_compile_options(-fPIC -fno-semantic-interposition)
# A program holds, and loads, only what it uses.
# Only for a recent linker does Clang tie each table of exceptions to its function.
add_compile_options(-ffunction-sections -fdata-sections $<$<CXX_COMPILER_ID:Clang>:-fbinutils-version=2.36>)
add_link_options(LINKER:--gc-sections)
if(ONMT_SANITIZE)
  add_compile_options(-fsanitize=${ONMT_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_compile_definitions(ONMT_SANITIZED)
  add_link_options(-fsanitize=${ONMT_SANITIZE})
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Dependencies)
include(Layers)
include(Sanitizers)
include(GpuKernels)

add_subdirectory(onmt)
add_subdirectory(bin)
include(Install)
include(ExportLayers)
if(ONMT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
