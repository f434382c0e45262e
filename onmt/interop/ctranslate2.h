#pragma once

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

enum class Quantization { none, float16, bfloat16, int8, int8_float16 };

// Writes a CTranslate2 model directory, with the subword models beside it. Throws InputError for an
// architecture that CTranslate2 would compute differently.
void export_ctranslate2(const SavedModel& saved, const std::string& folder,
                        Quantization quantization);

// Tokens that CTranslate2 itself is to put around each source.
struct SourceAffixes {
  std::string_view start;
  bool has_end = false;
};

// Only the files that CTranslate2 reads.
void write_ctranslate2_model(const SavedModel& saved, const std::string& folder,
                             Quantization quantization, const SourceAffixes& affixes);

}  // namespace onmt
