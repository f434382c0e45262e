#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/text_source.h"

namespace onmt {

// Nameless files under TMPDIR, which vanish with the process, for corpora that cannot be read
// where they lie.
class ScratchSpace {
 public:
  // Reads those of the paths that are pipes to their ends, all at once: one program may be
  // feeding several, in any order.
  void drain_pipes(const std::vector<std::string>& paths);

  // The file's text, or what was drained from it.
  TextSource open(const std::string& path) const;

  // What `make` writes, to be read in the place of the file that is called `name`.
  using Write = std::function<void(std::string_view)>;
  static TextSource converted(const std::string& name,
                              const std::function<void(const Write&)>& make);

  // Adds to the one file that holds all decoded copies. `name` is the original's.
  void append_to_copies(std::string_view bytes, const std::string& name);
  const std::shared_ptr<const Descriptor>& copies() const { return copies_; }
  std::int64_t copied_bytes() const { return copied_bytes_; }

 private:
  std::map<std::string, Descriptor> drained_;
  std::shared_ptr<const Descriptor> copies_;
  std::int64_t copied_bytes_ = 0;
};

}  // namespace onmt
