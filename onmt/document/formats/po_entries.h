#pragma once

#include "onmt/document/document.h"

namespace onmt {

// One message of a gettext catalogue.
struct PoEntry {
  struct Field {
    std::string keyword;  // As in msgid or msgstr[0].
    std::string text;     // Decoded.
    TextRange range;      // From the keyword to the last closing quote.
  };

  // Null if it has none.
  const Field* find(std::string_view keyword) const;
  std::span<const Field> translations() const;

  std::vector<Field> fields;
  std::size_t begin = 0;              // Of its first comment.
  std::vector<TextRange> flag_lines;  // Those that start with "#," or "#=".
  std::size_t flags_offset = 0;       // Where such a line belongs.

  // The lines that start with "#|", in which msgmerge says what a fuzzy translation was made for.
  TextRange previous_lines;
  std::optional<std::string> previous_msgid;
};

// Obsolete entries are left out.
std::vector<PoEntry> parse_po(const Document& document);

// A field as gettext writes it, without a line end after it.
std::string write_po_field(std::string_view keyword, std::string_view text,
                           std::string_view line_end);

}  // namespace onmt
