# What `cmake --install` and CPack deliver.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

get_directory_property(programs DIRECTORY bin DEFINITION programs)

# These are installed as plain files. For install(TARGETS), CMake would pad their library path with
# empty entries, and the programs in the build folder would then load from the current directory.
foreach(program IN LISTS programs)
  install(PROGRAMS $<TARGET_FILE:${program}> TYPE BIN)
endforeach()
install(PROGRAMS $<TARGET_FILE:onmt> $<TARGET_SONAME_FILE:onmt> $<TARGET_FILE_DIR:onmt>/libonmt.so TYPE LIB)
install(FILES onmt/api/translator.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/onmt/api)

if(ONMT_BUNDLE)
  # Unlike RUNPATH, the older RPATH also serves the libraries' own needs, and LD_LIBRARY_PATH cannot
  # slip another LibTorch in before it.
  set_property(TARGET ${programs} onmt APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
  file(RELATIVE_PATH bundle_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/onmt)
  # A path can only be rewritten in place, so room is kept for the one that installing will leave.
  set_target_properties(${programs} PROPERTIES BUILD_RPATH $ORIGIN/${bundle_from_bin})
  set_target_properties(onmt PROPERTIES BUILD_RPATH $ORIGIN/onmt)
  # These need their licences too.
  set(compiled_in ${archive_LIBRARY} ${nlohmann_json_CONFIG} ${HTTPLIB_INCLUDE_DIR}/httplib.h)
  configure_file(cmake/bundle.cmake.in bundle.cmake @ONLY)
  install(SCRIPT ${PROJECT_BINARY_DIR}/bundle.cmake)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/onmt)
configure_package_config_file(cmake/onmtConfig.cmake.in package/onmtConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/onmtConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})

foreach(program IN LISTS programs)
  set(script ${PROJECT_BINARY_DIR}/${program}.bash)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:${program}>\" -bash_completion
    OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

file(GLOB corpus_scripts data/*.sh)
install(DIRECTORY config deploy examples DESTINATION ${CMAKE_INSTALL_DATADIR}/onmt)
install(DIRECTORY data/sample DESTINATION ${CMAKE_INSTALL_DATADIR}/onmt/data)
install(PROGRAMS ${corpus_scripts} DESTINATION ${CMAKE_INSTALL_DATADIR}/onmt/data)
install(FILES data/multi30k.sha256 DESTINATION ${CMAKE_INSTALL_DATADIR}/onmt/data)
install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC)

set(flavor cpu)
if(LibTorch_HAS_CUDA)
  set(flavor cuda)
endif()
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME onmt-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}-${flavor})
include(CPack)
