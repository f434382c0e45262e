#pragma once

#include "onmt/interop/ctranslate2.h"

namespace onmt {

struct ArgosPackage {
  Sided<std::string> languages;  // ISO 639 codes.
  std::string version;
  std::string readme;
  std::string sentence_model;  // The path of a MiniSBD model; empty for our own rules.
};

// Writes an .argosmodel, atomically. Throws InputError for a model that Argos Translate would feed
// or compute differently.
void export_argos(const SavedModel& saved, const ArgosPackage& package, const std::string& path,
                  Quantization quantization);

}  // namespace onmt
