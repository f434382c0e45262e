add_custom_target(programs)

file(GLOB mains CONFIGURE_DEPENDS *.cpp)
foreach(main IN LISTS mains)
  cmake_path(GET main STEM program)
  add_executable(${program} ${main})
  target_link_libraries(${program} PRIVATE commands_layer)
  add_dependencies(programs ${program})
endforeach()
