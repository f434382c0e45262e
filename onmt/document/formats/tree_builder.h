#pragma once

#include <fmt/format.h>

#include "onmt/document/formats/markup_tree.h"

namespace onmt {

// Makes a tree of a parser's events, within the limits on its size.
class TreeBuilder {
 public:
  explicit TreeBuilder(const Document& document) : document_(document) {}

  // From the root to the innermost.
  const std::vector<MarkupNode>& open_elements() const { return open_; }
  const MarkupNode& innermost() const { return open_.back(); }

  void open(std::string name, Attributes attributes, TextRange tag) {
    if (std::ssize(open_) > kMostNestedElements) {
      throw InputError(document_.location(tag.begin),
                       fmt::format("elements are nested over {} deep", kMostNestedElements));
    }
    open_.push_back({.name = std::move(name),
                     .attributes = std::move(attributes),
                     .range = tag,
                     .content = {tag.end, tag.end}});
  }

  // The tag is empty if the element's end is only implied.
  void close(TextRange tag) {
    MarkupNode element = std::move(open_.back());
    open_.pop_back();
    element.content.end = tag.begin;
    element.range.end = tag.end;
    add(std::move(element));
  }

  void add_text(std::string_view text, TextRange range) {
    std::vector<MarkupNode>& siblings = open_.back().children;
    if (siblings.empty() || siblings.back().kind != MarkupNode::Kind::text)
      add({.kind = MarkupNode::Kind::text, .range = range});
    siblings.back().text += text;
    siblings.back().range.end = range.end;
  }

  void add(MarkupNode node) {
    if (++nodes_ > kMostNodes) {
      throw InputError({document_.location(0).file},
                       fmt::format("it has over {} elements and texts; split it", kMostNodes));
    }
    open_.back().children.push_back(std::move(node));
  }

  MarkupNode finish() && {
    const std::size_t end = document_.text().size();
    while (open_.size() > 1) close({end, end});
    return std::move(open_.front());
  }

 private:
  const Document& document_;
  std::vector<MarkupNode> open_{1};
  std::size_t nodes_ = 0;
};

}  // namespace onmt
