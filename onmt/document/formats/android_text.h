#pragma once

#include "onmt/document/formats/markup_tree.h"

// The text of an Android string, as the resource compiler reads it.
namespace onmt {

// Without its escapes and quotes. Styling is in pairs, and <xliff:g> is an object.
Passage android_passage(const MarkupNode& element);

// A translation as the content of an element, with its escapes.
std::string android_content(const Passage& passage, const Document::Writer& writer, bool as_cdata);

}  // namespace onmt
