#pragma once

#include <filesystem>
#include <mutex>
#include "onmt/serve/parameters.h"

namespace onmt {

// The glossaries that clients have made, each a JSON file, so that they outlast the server. Those
// of one owner are hidden from the others. Threads can share one.
class GlossaryStore {
 public:
  explicit GlossaryStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Gives it a glossary_id and a creation_time, and returns it without its entries.
  Json add(const std::string& owner, Json glossary);

  // These two throw HttpError if there is no such glossary.
  Json get(const std::string& owner, const std::string& id) const;
  void remove(const std::string& owner, const std::string& id);

  // Without their entries, oldest first.
  Json list(const std::string& owner) const;

 private:
  std::filesystem::path folder_of(const std::string& owner) const {
    return folder_ / ("key-" + owner);
  }
  std::vector<std::filesystem::path> files_of(const std::string& owner) const;

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
};

}  // namespace onmt
