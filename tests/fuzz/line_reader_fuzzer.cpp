#include <cstdint>
#include <cstdlib>

#include "onmt/base/line_reader.h"
#include "onmt/base/utf8.h"
#include "tests/fuzz/memory_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t kLimit = 40;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const onmt::testing::MemoryFile file(data, size);
  try {
    onmt::LineReader reader(file.path(), kLimit);
    while (const auto line = reader.next()) {
      const std::string_view text = line->text;
      const bool sound = text.size() <= kLimit && text.find('\n') == std::string_view::npos &&
                         line->valid_utf8 == (onmt::repair_utf8(text) == text) &&
                         (!reader.plain() || bytes.substr(line->offset).starts_with(text));
      if (!sound) std::abort();
    }
  } catch (const onmt::InputError&) {
    return 0;
  }
  return 0;
}
