#pragma once

#include "onmt/document/formats/markup_tree.h"

// What HTML's elements mean to a translator.
namespace onmt {

// Whether this child may stand within a sentence.
bool is_phrasing(std::span<const MarkupNode> siblings, std::size_t index);

bool holds_no_prose(const MarkupNode& element);

// An icon font draws a word such as "home" as a picture.
bool is_icon(const MarkupNode& element);

// The standard's translation mode, which holds for its attributes.
bool is_open_to_translation(const MarkupNode& element, bool parent_is);

// Whether its text is translated. Code is not, unless it asks to be.
bool translates(const MarkupNode& element, bool parent_does);

std::vector<std::string_view> translatable_attributes(const MarkupNode& element);

}  // namespace onmt
