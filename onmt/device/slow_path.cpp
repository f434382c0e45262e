#include "onmt/device/slow_path.h"

#include <mutex>
#include <set>

#include "onmt/base/log.h"

namespace onmt {
namespace {

thread_local int expecting_scopes = 0;

}  // namespace

void note_slow_path(const std::string& reason) {
  if (expecting_scopes > 0) return;
  static std::mutex mutex;
  static std::set<std::string> noted;
  const std::scoped_lock lock(mutex);
  if (noted.insert(reason).second) log::warning("Slow path on the GPU: {}", reason);
}

ExpectSlowPaths::ExpectSlowPaths() { ++expecting_scopes; }
ExpectSlowPaths::~ExpectSlowPaths() { --expecting_scopes; }

}  // namespace onmt
