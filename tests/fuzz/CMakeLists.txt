# Each <name>_fuzzer.cpp is a libFuzzer program; `make fuzz` builds and runs them.
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)

  # Linking only the layers that it includes keeps the build of one fuzzer short.
  file(STRINGS ${source} layers REGEX "^#include \"onmt/")
  list(TRANSFORM layers REPLACE "^#include \"onmt/([a-z_]+)/.*" "\\1_layer")
  list(REMOVE_DUPLICATES layers)
  target_link_libraries(${name} PRIVATE ${layers})
endforeach()
