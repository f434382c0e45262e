# Describes the built layers to python/CMakeLists.txt, which links them into the wheel.
get_directory_property(layers DIRECTORY onmt BUILDSYSTEM_TARGETS)
list(FILTER layers INCLUDE REGEX "_layer$")
export(TARGETS ${layers} FILE layer-targets.cmake)
file(CONFIGURE OUTPUT layers.cmake @ONLY CONTENT [[
include("@PROJECT_BINARY_DIR@/layer-targets.cmake")
set(layers_torch_version @LibTorch_VERSION@)
set(programs @programs@)
set(compiled_in "@compiled_in@")
]])
