#pragma once

#include "onmt/document/formats/formats.h"

namespace onmt {

// Keeps what people have written in a catalogue that is about to be replaced. A hidden file beside
// it has a checksum of each entry that we wrote, and any other entry is taken to be a person's.
class TargetCatalogue {
 public:
  // Puts those entries into the source, so that they are not translated. It does nothing unless the
  // output's name is that of a catalogue in the source's format.
  TargetCatalogue(std::string output, std::string_view format, Document& source);

  // Calls `commit` to write the translation, and then notes which of its entries are ours.
  void write(const std::string& translation, const std::function<void()>& commit) const;

 private:
  void take_over(Document& source);
  Document read(std::string bytes) const;
  std::string record_path() const;
  std::vector<CatalogueEntry> peoples_entries(const Document& earlier, const Document& source,
                                              std::span<const CatalogueEntry> wanted) const;
  void keep_entries(const Document& earlier, Document& source);

  std::string output_;
  const FileFormat* format_ = nullptr;  // Null if there is nothing to do.
  Treatment treatment_;
  StringSet kept_;  // Their keys.
};

}  // namespace onmt
