#pragma once

#include "onmt/data/data_options.h"
#include "onmt/text/text_model.h"

// From a training config to the text model that its checkpoints store. No corpus is read.
namespace onmt {

// The vocabulary files' tokens, with the tags that the corpora add.
Sided<Vocabulary> load_vocabularies(const DataOptions& options);

// With the vocabularies in the config's files.
TextModel make_text_model(const DataOptions& options);

// With the vocabularies of an earlier model, and its subword models unless the config names others.
TextModel make_text_model(const DataOptions& options, TextModel earlier);

// Has every corpus cut by a pretrained model's own tokeniser, in the model's languages unless the
// config names others. Reports other subword transforms, and languages that the model lacks.
void adopt_tokenizer(const TextModel& pretrained, DataOptions& options, Problems& problems);

// Throws InputError if some corpus's transforms cannot be made from these subword models.
void check_tokenizers(const DataOptions& options, const Sided<SubwordSpec>& subwords);

// The same for the models that the config names, unless they are yet to be learnt.
void check_tokenizers(const DataOptions& options);

// The config's subword models on top of `earlier` ones; just those if no corpus needs any.
Sided<SubwordSpec> load_subwords(const DataOptions& options, Sided<SubwordSpec> earlier = {});

}  // namespace onmt
