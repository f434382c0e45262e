#pragma once

#include <filesystem>
#include "onmt/hub/web_client.h"

namespace onmt {

// A file on the hub, as its headers describe it.
struct Blob {
  std::string name;  // For messages.
  WebRequest request;
  std::string etag;  // Its SHA-256, or for a small file, Git's SHA-1.
  std::int64_t size = 0;
};

// Goes on from what an earlier try has left in <path>.incomplete. The file takes its name only once
// its size and hash are right. Throws InputError if that cannot be had.
void download(const Blob& blob, const std::filesystem::path& path);

}  // namespace onmt
