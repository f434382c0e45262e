add_custom_target(programs)

file(GLOB mains CONFIGURE_DEPENDS *.cpp)
foreach(main IN LISTS mains)
  cmake_path(GET main STEM program)
  add_executable(${program} ${main})
  target_link_libraries(${program} PRIVATE commands_layer)
  add_dependencies(programs ${program})
  list(APPEND programs ${program})
endforeach()

# The linker drops the code that these never reach, and fails if the rest needs LibTorch.
set_target_properties(onmt_build_vocab onmt_report onmt_score PROPERTIES WITHOUT_LIBTORCH ON)
