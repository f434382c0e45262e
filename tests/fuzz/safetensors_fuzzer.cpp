#include <cstdint>

#include "onmt/base/error.h"
#include "onmt/formats/safetensors.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto contents = onmt::parse_safetensors({reinterpret_cast<const char*>(data), size});
    for (const auto& [name, tensor] : contents.tensors) {
      std::vector<char> elements(onmt::byte_count(tensor.type, tensor.shape));
      tensor.copy_to(elements.data());
    }
  } catch (const onmt::InputError&) {
    return 0;
  }
  return 0;
}
