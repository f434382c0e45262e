#pragma once

#include "onmt/document/document.h"

namespace onmt {

// What a catalogue holds under one key.
struct CatalogueEntry {
  std::string key;
  std::string parent;  // The key of its group; empty at the top.
  TextRange range;
  bool is_group = false;    // Its entries follow it.
  bool is_empty = false;    // It has no translation.
  bool is_retired = false;  // It is only a comment.
  bool is_for_all_languages = false;
};

// How to find a format's entries, and to move them from one file to another.
struct Catalogue {
  // Of a document that has been read.
  std::vector<CatalogueEntry> (*entries)(const Document&);
  std::string_view separator = {};

  // For a format that may hold only the source's entries: turns one into a comment, and back.
  std::string (*retired)(std::string) = nullptr;
  std::string (*revived)(std::string) = nullptr;

  // Gives a document what the other's entries need around them.
  void (*adopt)(Document&, const Document&) = nullptr;

  // A pattern for the paths of files that fall back on the source. A copy there of what is for all
  // languages would hide later changes to it.
  const char* overlays = nullptr;
};

extern const Catalogue kAndroidCatalogue;
extern const Catalogue kJsonCatalogue;
extern const Catalogue kPoCatalogue;
extern const Catalogue kXliffCatalogue;

}  // namespace onmt
