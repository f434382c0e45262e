#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "onmt/base/atomic_file.h"
#include "onmt/formats/tensor_view.h"

namespace onmt {

// Writes the model.bin of a CTranslate2 Transformer atomically, one variable at a time.
class CTranslate2Writer {
 public:
  explicit CTranslate2Writer(const std::string& path);

  // The bytes are row-major. The format has float32, float16, bfloat16, int8, int16 and int32.
  void add(std::string_view name, ElementType type, const Shape& shape, std::string_view bytes);

  // The runtime insists on each setting's own type; a flag is an int8.
  void add_scalar(std::string_view name, std::int8_t value);
  void add_scalar(std::string_view name, std::int16_t value);
  void add_scalar(std::string_view name, std::int32_t value);
  void add_scalar(std::string_view name, float value);

  // A second name for a variable, as for tied weights. The runtime aliases its int8 scales too.
  void add_alias(std::string name, std::string existing);

  void commit();

 private:
  void write_string(std::string_view text);

  AtomicFile file_;
  std::int64_t count_offset_ = 0;
  std::uint32_t variables_ = 0;
  std::vector<std::pair<std::string, std::string>> aliases_;
};

}  // namespace onmt
