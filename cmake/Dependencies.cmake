find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibTorch 2.10 REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(LibXml2 2.15 REQUIRED)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)  # Its CMake package would link OpenSSL.

# Libraries that come with a C++ runtime, as conda's do, may need more than the compiler's own has.
find_path(ONMT_CXX_RUNTIME_DIR libstdc++.so PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES lib NO_DEFAULT_PATH)
if(ONMT_CXX_RUNTIME_DIR)
  link_directories(${ONMT_CXX_RUNTIME_DIR})
endif()

# For libraries that install no CMake package.
function(onmt_find_plain_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(plain::${name} UNKNOWN IMPORTED)
  set_target_properties(plain::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

onmt_find_plain_library(boost_program_options boost/program_options.hpp)
onmt_find_plain_library(sentencepiece sentencepiece_processor.h)
onmt_find_plain_library(sentencepiece_train sentencepiece_trainer.h)
onmt_find_plain_library(xxhash xxhash.h)
onmt_find_plain_library(protobuf-lite google/protobuf/message_lite.h)
onmt_find_plain_library(pcre2-8 pcre2.h)
onmt_find_plain_library(cmark-gfm cmark-gfm.h)
onmt_find_plain_library(cmark-gfm-extensions cmark-gfm-core-extensions.h)
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)  # The library is loaded only for a download.

# The shared libarchive would load OpenSSL, for formats that we do not read.
# The static one needs only the compression libraries, and iconv where the C library has none.
find_library(archive_LIBRARY NAMES libarchive.a archive REQUIRED)
onmt_find_plain_library(archive archive.h)
if(archive_LIBRARY MATCHES "\\.a$")
  target_link_libraries(plain::archive INTERFACE ZLIB::ZLIB)
  foreach(name bz2 lzma zstd lz4 iconv)
    find_library(${name}_LIBRARY NAMES ${name} lib${name}.so.5)  # conda's liblzma has no plain name.
    if(${name}_LIBRARY)
      target_link_libraries(plain::archive INTERFACE ${${name}_LIBRARY})
    endif()
  endforeach()
endif()
