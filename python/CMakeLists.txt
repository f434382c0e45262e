# The wheel. pip runs this, through pyproject.toml.
#
# It links the layers of an ordinary CPU build to pip's torch. That is the same release as the
# LibTorch that they were compiled for, with the same C++ ABI, so only the few sources that differ
# with CUDA are compiled again. docs/contributing.md says what else differs, and how that is bridged.
cmake_minimum_required(VERSION 4.0)

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
set(ONMT_LAYERS build-cpu CACHE STRING "The ordinary build's folder, from the checkout's root")
execute_process(COMMAND make build FLAVOR=cpu BUILD=${ONMT_LAYERS} "TARGETS=commands_layer api_layer"
  WORKING_DIRECTORY ${root} COMMAND_ERROR_IS_FATAL ANY)
cmake_path(ABSOLUTE_PATH ONMT_LAYERS BASE_DIRECTORY ${root} OUTPUT_VARIABLE layers)
load_cache(${layers} READ_WITH_PREFIX layers_ CMAKE_CXX_COMPILER CMAKE_PREFIX_PATH)
set(CMAKE_CXX_COMPILER ${layers_CMAKE_CXX_COMPILER})
set(environment ${layers_CMAKE_PREFIX_PATH})
set(CMAKE_LINKER_TYPE LLD)

project(pyonmt LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SKIP_RPATH ON)
set(CMAKE_INSTALL_MESSAGE NEVER)
add_link_options(LINKER:--as-needed LINKER:--strip-all)
set(warnings -Wall -Wextra -Werror)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
execute_process(COMMAND ${Python_EXECUTABLE} -c
  "import importlib.util; print(importlib.util.find_spec('torch').submodule_search_locations[0])"
  OUTPUT_VARIABLE torch OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(CMAKE_PREFIX_PATH ${torch} ${environment})
list(APPEND CMAKE_MODULE_PATH ${root}/cmake)
include(Dependencies)
include(GpuKernels)
include(${layers}/layers.cmake)
if(NOT LibTorch_VERSION VERSION_EQUAL layers_torch_version)
  message(FATAL_ERROR "The wheel needs torch ${layers_torch_version}, but ${torch} is ${LibTorch_VERSION}")
endif()
# The compiler looks in its environment, which has LibTorch's headers too, before system folders.
set_target_properties(LibTorch::LibTorch PROPERTIES SYSTEM OFF)
# Only one of the two libraries below may need torch's CUDA libraries.
get_target_property(all_of_torch LibTorch::LibTorch INTERFACE_LINK_LIBRARIES)
set_target_properties(LibTorch::LibTorch PROPERTIES
  INTERFACE_LINK_LIBRARIES "${LibTorch_CPU};${LibTorch_C10};OpenMP::OpenMP_CXX")

set_target_properties(OpenMP::OpenMP_CXX PROPERTIES
  INTERFACE_LINK_LIBRARIES ${torch}/lib/libgomp.so.1 INTERFACE_LINK_OPTIONS "")
add_library(openmp_bridge OBJECT openmp_bridge.cpp)
target_compile_options(openmp_bridge PRIVATE ${warnings})

# All of our code, which the module and the programs share. _libraries.py picks a folder of these.
function(add_core target folder)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE openmp_bridge
    $<LINK_LIBRARY:WHOLE_ARCHIVE,commands_layer,api_layer>)
  target_link_options(${target} PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/libpyonmt.map)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME pyonmt LIBRARY_OUTPUT_DIRECTORY ${folder})
  install(TARGETS ${target} DESTINATION pyonmt/lib/${folder})
endfunction()

file(WRITE ${PROJECT_BINARY_DIR}/torch-version.txt ${LibTorch_VERSION})
install(FILES ${PROJECT_BINARY_DIR}/torch-version.txt DESTINATION pyonmt/lib)

add_core(core cpu)
if(LibTorch_HAS_CUDA)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
    "import runpy, sys; print(runpy.run_path(sys.argv[1])['cuda'])" ${torch}/version.py
    OUTPUT_VARIABLE release OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  # These come first in the link, so the layers' own versions of them are never taken.
  add_core(cuda_core cuda-${release} ${ONMT_CUDA_SOURCES})
  target_compile_definitions(cuda_core PRIVATE ONMT_CUDA)
  target_link_libraries(cuda_core PRIVATE ${all_of_torch})
  onmt_embed_gpu_kernels(cuda_core)
endif()

nanobind_add_module(_native NB_SUPPRESS_WARNINGS NB_DOMAIN pyonmt binding.cpp)
target_include_directories(_native PRIVATE ${root})
target_compile_options(_native PRIVATE ${warnings})
target_link_libraries(_native PRIVATE core)
# Debian keeps Python's pyconfig.h beside the system's headers, which this compiler does not see.
get_target_property(nanobind_library _native LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind_library} PUBLIC "SHELL:-idirafter ${Python_INCLUDE_DIRS}/..")
install(TARGETS _native DESTINATION pyonmt)

foreach(program IN LISTS programs)
  add_executable(${program} ${root}/bin/${program}.cpp)
  target_include_directories(${program} PRIVATE ${root})
  target_link_libraries(${program} PRIVATE core)
  install(TARGETS ${program} DESTINATION pyonmt/bin)
  configure_file(launcher.in launchers/${program} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/launchers/${program} DESTINATION ${SKBUILD_SCRIPTS_DIR})
endforeach()

file(GLOB corpus_scripts ${root}/data/*.sh)
set(share ${SKBUILD_DATA_DIR}/share/onmt)
install(DIRECTORY ${root}/config DESTINATION ${share})
install(DIRECTORY ${root}/data/sample DESTINATION ${share}/data)
install(PROGRAMS ${corpus_scripts} DESTINATION ${share}/data)
install(FILES ${root}/data/multi30k.sha256 DESTINATION ${share}/data)

install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${PROJECT_SOURCE_DIR}/bundle.py\"
  \"\${CMAKE_INSTALL_PREFIX}/pyonmt\" --environment \"${environment}\" --torch \"${torch}\"
  --licences \"${SKBUILD_METADATA_DIR}/licenses/bundled\"
  --compiled-in \"${nanobind_CONFIG};${compiled_in}\" COMMAND_ERROR_IS_FATAL ANY)")
