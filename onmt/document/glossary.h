#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "onmt/base/text_range.h"
#include "onmt/text/words.h"

namespace onmt {

// A glossary's term in a source sentence, and what its translation must hold.
struct TermUse {
  TextRange source;
  std::string target;

  // At the start of a word, perhaps with a capital, or as a part of a compound. An inflected ending
  // may follow.
  std::vector<TextRange> places_in(std::string_view translation) const;
};

// Source terms and their translations. Finding them takes no longer for there being many.
class Glossary {
 public:
  // Of two entries with the same source, the first counts. If they differ, both are named in a
  // message that is returned; otherwise that is empty.
  std::string add(std::string_view source, std::string_view target, std::int64_t line);

  bool empty() const { return entries_.empty(); }

  // Whole words only, and of terms that overlap the longest. A term in lower case matches any case;
  // one with capitals matches only itself, or its words in capitals.
  std::vector<TermUse> find(std::string_view sentence) const;

 private:
  struct Entry {
    std::string source;
    std::string target;
    std::int64_t line = 0;
  };

  StringMap<std::vector<Entry>> entries_;   // By case-folded source.
  std::unordered_set<std::size_t> starts_;  // The hashes of those keys' first words.
};

}  // namespace onmt
