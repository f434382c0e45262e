#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "onmt/document/glossary.h"
#include "onmt/document/notice.h"
#include "onmt/document/tbx.h"
#include "onmt/text/sides.h"

namespace onmt {

// A table of terms: a source and a target in each row, or a column for each language under a
// header. It may be a spreadsheet's export, or a termbase if its name is .tbx. Threads can share
// one.
class GlossaryFile {
 public:
  // For one pair of languages.
  struct Terms {
    Glossary glossary;
    Notices notices;  // Of the rows that were left out, by their lines in this file.
  };

  explicit GlossaryFile(const std::string& path);

  const std::string& name() const { return name_; }

  // The languages are BCP 47, or empty. Throws InputError if the header does not say which columns
  // are theirs. The notices are logged the first time.
  std::shared_ptr<const Terms> terms(const Sided<std::string>& languages) const;

 private:
  using Row = Termbase::Entry;

  std::optional<Sided<std::size_t>> columns_headed_by(const Row& row,
                                                      const Sided<std::string>& languages) const;
  Terms read_terms(const Sided<std::string>& languages) const;

  std::string name_;
  std::vector<Row> rows_;
  std::optional<Termbase> termbase_;  // Instead of the rows.
  mutable std::mutex mutex_;          // Guards the next one.
  mutable std::map<std::pair<std::string, std::string>, std::shared_ptr<const Terms>> by_languages_;
};

}  // namespace onmt
