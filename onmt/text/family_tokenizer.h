#pragma once

#include "onmt/text/subword_spec.h"

namespace onmt {

// A pretrained model's subword model, with what its own tokeniser does before and after that.
std::shared_ptr<const SubwordModel> make_family_tokenizer(const SubwordSpec& spec);

}  // namespace onmt
