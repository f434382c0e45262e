#pragma once

#include <filesystem>
#include "onmt/hub/web_client.h"
#include "onmt/text/words.h"

namespace onmt {

// Whether this is to be looked for on Hugging Face's hub, as google-t5/t5-small is. What could be a
// mistyped path is not: its first folder exists or is a usual one, or it has a file's suffix.
bool is_hub_name(const std::string& path);

// A model on the hub, and its place in the cache that Hugging Face's own libraries use.
class HubRepository {
 public:
  explicit HubRepository(std::string name);

  // The cached folder that a branch leads to; empty if there is none. kPinned is our own.
  static constexpr const char* kPinned = "onmt";
  std::filesystem::path cached(const std::string& branch) const;

  // Asks the hub what the model is now. Returns why it could not be reached, or nothing. Throws
  // InputError if it has no such model for this user.
  std::string list();

  // These come after list().
  const Tokens& files() const { return files_; }
  std::filesystem::path folder() const { return cache_ / "snapshots" / commit_; }
  void download(const std::string& file) const;

  // Notes that all we need is there, so that the same model is used from now on, with no network.
  void pin() const;

 private:
  void require_access(const WebReply& reply) const;

  std::string name_;
  std::filesystem::path cache_;
  std::string endpoint_;
  std::string token_;
  std::string commit_;
  Tokens files_;
};

}  // namespace onmt
