#include "onmt/document/formats/markdown_tree.h"

#include <cmark-gfm-extension_api.h>
#include <fmt/format.h>
#include <mutex>
#include "onmt/document/formats/markup_tree.h"

// Its own header includes one that conda-forge does not install.
extern "C" void cmark_gfm_core_extensions_ensure_registered();

namespace onmt {

MarkdownTree parse_markdown(std::string_view text) {
  static std::mutex mutex;  // The library keeps its extensions' characters in a global table.
  const std::scoped_lock lock(mutex);
  cmark_gfm_core_extensions_ensure_registered();
  const std::unique_ptr<cmark_parser, decltype(&cmark_parser_free)> parser(
      cmark_parser_new(CMARK_OPT_DEFAULT), cmark_parser_free);
  for (const char* name : {"table", "strikethrough"})
    cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension(name));
  cmark_parser_feed(parser.get(), text.data(), text.size());
  return {cmark_parser_finish(parser.get()), cmark_node_free};
}

void require_modest_markdown(const Document& document) {
  static const Regex kContainers(R"(^(?:[ \t]*+(?:>|(?:[-*+]|\d{1,9}[.)])[ \t]))*+)");
  static const Regex kDelimiterRow(R"(^[ \t>|:]*+-[ \t|:-]*+$)");
  constexpr std::size_t kWidestMargin = 1000;
  std::size_t columns = 0;
  std::size_t cells = 0;  // The parser fills up each short row.
  for (const TextRange& range : document.lines()) {
    const std::string_view line = range.of(document.text());
    if (kContainers.find(line)[0].size() > kWidestMargin)
      throw InputError(document.location(range.begin), "lists and quotations are nested too deep");
    if (is_blank(line)) columns = 0;
    if (kDelimiterRow.occurs_in(line))
      columns = std::max<std::size_t>(columns, std::ranges::count(line, '|') + 1);
    cells += columns;
    if (cells > kMostNodes)
      throw InputError(document.location(range.begin),
                       fmt::format("its tables have over {} cells; split it", kMostNodes));
  }
}

std::string_view literal_of(cmark_node* node) {
  const char* literal = cmark_node_get_literal(node);
  return literal == nullptr ? "" : literal;
}

std::vector<cmark_node*> children_of(cmark_node* node) {
  std::vector<cmark_node*> children;
  for (cmark_node* child = cmark_node_first_child(node); child != nullptr;
       child = cmark_node_next(child))
    children.push_back(child);
  return children;
}

std::vector<cmark_node*> all_nodes(const MarkdownTree& tree) {
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(cmark_iter_new(tree.get()),
                                                                     cmark_iter_free);
  std::vector<cmark_node*> nodes;
  for (cmark_event_type event{}; (event = cmark_iter_next(walk.get())) != CMARK_EVENT_DONE;) {
    if (event == CMARK_EVENT_ENTER) nodes.push_back(cmark_iter_get_node(walk.get()));
  }
  return nodes;
}

}  // namespace onmt
