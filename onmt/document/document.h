#pragma once

#include <functional>
#include <optional>

#include "onmt/document/translate_passages.h"

namespace onmt {

inline constexpr std::size_t kMaxDocumentBytes = 64 << 20;

// The message for text that is not in this encoding, which is empty for UTF-8.
std::string not_in_encoding(const std::string& encoding);

// A file's bytes, the passages in them, and the edits that put translations in their place. No
// other byte changes.
class Document {
 public:
  class Writer;

  // Gives the new bytes, or nothing to keep the old ones.
  using Rewrite = std::function<std::optional<std::string>(const Writer&)>;

  // `start` is where the bytes are from. `encoding` is for bytes that are not UTF-8, and do not
  // say.
  Document(Location start, std::string bytes, std::string encoding = {});

  // Takes a byte-order mark off, and converts from the encoding that the first group of
  // `declaration` names, which then reads UTF-8. Returns whether the file told its encoding.
  bool decode(const Regex* declaration = nullptr);
  void drop_byte_order_mark() { has_mark_ = false; }
  void mend_line_ends();  // Those that were converted for Windows twice.

  const std::string& text() const { return text_; }
  const std::string& target_language() const { return treatment.reading.languages.tgt; }

  // As some projects label their templates.
  bool is_source_language(const std::string& named) const;

  // Throws InputError if the file names another language than the target's, at this offset.
  void require_target_language(std::string named, std::size_t offset) const;

  std::string_view line_end() const;  // As the first line has it.
  Location location(std::size_t offset) const;

  // Without their line ends.
  std::vector<TextRange> lines() const;

  // Returns its number.
  std::size_t add(Passage passage, std::size_t offset, const Regex* placeholders = nullptr);
  const std::vector<SourcePassage>& passages() const { return passages_; }

  // One edit may lie within another, and then applies to what the outer one copies.
  void edit(TextRange range, Rewrite rewrite);
  void edit(TextRange range, std::string replacement);

  // Takes on the passages of a file within this one, once that has been read. The result writes it.
  using Content = std::function<std::string(const Writer&)>;
  Content embed(Document part);

  // For a file without lines: notices then name a passage's number.
  void number_passages();

  // Puts these bytes in the place of whatever the reader has found in each range, and that is no
  // longer translated. The ranges go from left to right.
  void overrule(std::vector<std::pair<TextRange, std::string>> replacements);

  // What the format's rules have forced is added to the notices.
  std::string write(std::span<const Passage* const> translations, Notices& notices) const;

  Treatment treatment;
  Tokens columns;       // Of a table: the headings of those to translate.
  std::string summary;  // For the log, if the reader leaves parts of the file alone.

 private:
  Location start_;
  std::string text_;
  std::string encoding_;
  bool has_mark_ = false;
  mutable std::vector<std::size_t> line_ends_;  // Found when first needed.
  std::vector<SourcePassage> passages_;
  std::vector<std::pair<TextRange, Rewrite>> edits_;
};

class Document::Writer {
 public:
  using Escape = std::function<std::string(const Fragment&)>;

  Writer(const Document& document, std::span<const Passage* const> translations, Notices& notices);

  const Passage& source(std::size_t passage) const {
    return document_.passages_[passage].fragments;
  }
  const Passage& translation(std::size_t passage) const { return *translations_[passage]; }
  bool is_unchanged(std::size_t passage) const;
  void add_notice(std::size_t passage, Notice::Kind kind, std::string message) const;

  // These bytes of the document: as they are, or with the edits within them.
  std::string raw(TextRange range) const { return std::string(range.of(document_.text_)); }
  std::string copy(TextRange range) const;

  // Escapes the text, and copies the markup.
  std::string write(std::span<const Fragment> fragments, const Escape& escape) const;

  // An embedded document, whose passages start with this one.
  std::string write(const Document& part, std::size_t first) const {
    return part.write(translations_.subspan(first, part.passages_.size()), notices_);
  }

 private:
  const Document& document_;
  std::span<const Passage* const> translations_;
  Notices& notices_;
  std::vector<const std::pair<TextRange, Rewrite>*> edits_;  // Outer ones before those within.
};

}  // namespace onmt
