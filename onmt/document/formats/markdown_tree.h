#pragma once

#include <cmark-gfm.h>
#include <memory>
#include "onmt/document/document.h"

namespace onmt {

using MarkdownTree = std::unique_ptr<cmark_node, decltype(&cmark_node_free)>;

// CommonMark, with GitHub's tables and strikethrough.
MarkdownTree parse_markdown(std::string_view text);

// Throws InputError for what would take the parser far more time or memory than its size.
void require_modest_markdown(const Document& document);

// Such as "paragraph" or "table_cell".
inline std::string_view type_of(cmark_node* node) { return cmark_node_get_type_string(node); }
std::string_view literal_of(cmark_node* node);
std::vector<cmark_node*> children_of(cmark_node* node);

// In the order of the text, and without recursion.
std::vector<cmark_node*> all_nodes(const MarkdownTree& tree);

}  // namespace onmt
