#pragma once

#include <string_view>

#include "onmt/text/vocabulary.h"

// Tags are words that steer a model, such as <2de>, >>deu<< and __de__.
namespace onmt {

// The start of a line if that opens as tags do, up to its closing bracket or else its first space.
std::string_view leading_tag(std::string_view line);

// The vocabulary's tags that have the same brackets as this one.
Tokens tags_like(std::string_view tag, const Vocabulary& vocabulary);

// A list for a message. Of many tags, it keeps those that are spelt most like `wanted`.
std::string list_tags(Tokens tags, std::string_view wanted);

}  // namespace onmt
