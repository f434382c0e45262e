#pragma once

#include <span>

#include "onmt/document/plain_text.h"

namespace onmt {

// A part of a translation that no tag will split: a word, a space, or a whole sentence.
struct Atom {
  struct Link {
    TextRange source;
    float weight = 1;
  };

  // How much of it translates this stretch of the source, from 0 to 1.
  float share_of(const TextRange& source) const;

  Fragment fragment;
  std::vector<Link> links;  // Their weights sum to 1. A space between words has none.
  TextRange sentence;       // All links lie within this.
};

// The atoms from `begin` up to, but without, `end`.
struct AtomRun {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// The run that best translates this stretch of the source, among the atoms that `is_free` allows.
// It is empty if none of them has a link to it.
AtomRun best_run(std::span<const Atom> atoms, const TextRange& source,
                 const std::function<bool(std::size_t)>& is_free);

// Before which atom a point goes that stood at this place in the source.
std::size_t best_boundary(std::span<const Atom> atoms, std::string_view source, std::size_t place);

// The atoms, with each of the source's marks among them once. Elements nest as they did, and points
// keep their order.
Passage place_marks(const PlainText& source, std::span<const Atom> atoms);

}  // namespace onmt
