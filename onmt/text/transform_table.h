#pragma once

#include <memory>

#include "onmt/text/pretrained.h"
#include "onmt/text/transform.h"
#include "onmt/text/transform_options.h"
#include "onmt/text/vocabulary.h"

namespace onmt {

// What a filter or a noise is made from.
struct TransformSetting {
  const TrainingTransformOptions& options;
  const CleanFilterOptions& clean;        // The corpus's own.
  const Sided<Vocabulary>* vocabularies;  // Null while they are being counted.
  Affixes affixes;  // What a pretrained model's special tokens will add later.
};

// To add a transform, name it in TransformKind, and write its class and its row in
// transform_table.cpp.
struct TransformRow {
  const char* name;
  TransformKind kind;

  // For one that only training applies; it may return null to be left out. The others, which
  // translation applies and undoes too, are made by PipelineFactory.
  std::unique_ptr<Transform> (*make)(const TransformSetting&) = nullptr;
};

const TransformRow& row_of(TransformKind kind);

// If filtertoolong is not `listed`, only limits that were written hold.
std::unique_ptr<Transform> make_length_filter(const TransformSetting& setting, bool listed);

}  // namespace onmt
