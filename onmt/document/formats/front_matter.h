#pragma once

#include "onmt/document/document.h"

namespace onmt {

// Adds the title and the description of a Markdown file's YAML or TOML front matter. Returns where
// that ends; 0 if there is none.
std::size_t read_front_matter(Document& document);

}  // namespace onmt
