# onmt_instrument(<name> FLAGS <flags>... [COMPILE_FLAGS <flags>...] LAYERS <folders>...) compiles
# these layers again, if a program asks for them. Unoptimised, that is quicker than the runs are slow.
function(onmt_instrument name)
  cmake_parse_arguments(ARG "" "" "FLAGS;COMPILE_FLAGS;LAYERS" ${ARGN})
  add_library(${name}_layers INTERFACE)
  target_link_options(${name}_layers INTERFACE ${ARG_FLAGS})
  foreach(layer IN LISTS ARG_LAYERS)
    get_target_property(sources ${layer}_layer SOURCES)
    set(copy ${layer}_${name})
    add_library(${copy} OBJECT EXCLUDE_FROM_ALL ${sources})
    target_include_directories(${copy} PRIVATE $<TARGET_PROPERTY:${layer}_layer,INCLUDE_DIRECTORIES>)
    target_link_libraries(${copy} PRIVATE ${layer}_layer)
    target_compile_options(${copy} PRIVATE ${ARG_FLAGS} -fno-sanitize-recover=all ${ARG_COMPILE_FLAGS} -O0 -g1)
    set_target_properties(${copy} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(${name}_layers INTERFACE ${layer}_layer)
    list(APPEND objects $<TARGET_OBJECTS:${copy}>)
  endforeach()
  set_property(GLOBAL PROPERTY ${name}_objects ${objects})
endfunction()

# A program with those layers in place of the plain ones, which shares the rest of the build. They
# come first, since the linker takes the first copy of each inline function.
function(onmt_instrumented_program program name)
  get_property(objects GLOBAL PROPERTY ${name}_objects)
  add_executable(${program} EXCLUDE_FROM_ALL ${objects} ${ARGN})
  target_link_libraries(${program} PRIVATE ${name}_layers)
endfunction()
