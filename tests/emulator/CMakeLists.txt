onmt_find_plain_library(boost_context boost/context/fiber.hpp)

add_library(thread_block STATIC thread_block.cpp)
target_include_directories(thread_block PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(thread_block PRIVATE plain::boost_context)

# The kernels' own tests run them under the sanitizers in every build but one for CUDA, whose driver
# cannot share a process with AddressSanitizer. Other tests take the quicker, plain copy.
add_library(emulator STATIC emulated_launcher.cpp)
add_library(sanitized_emulator OBJECT EXCLUDE_FROM_ALL emulated_launcher.cpp)
foreach(target emulator sanitized_emulator)
  target_link_libraries(${target} PUBLIC thread_block LibTorch::LibTorch)
  target_compile_options(${target} PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas -Wno-pass-failed)
endforeach()
set_target_properties(sanitized_emulator PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(NOT LibTorch_HAS_CUDA AND NOT ONMT_SANITIZE)
  target_compile_options(sanitized_emulator PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(sanitized_emulator INTERFACE -fsanitize=address,undefined)
endif()
