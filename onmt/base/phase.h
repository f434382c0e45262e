#pragma once

#include <chrono>
#include <future>
#include <string>

namespace onmt {

// Names a stretch of work in the log once it has proved slow, so that no wait is a silent one.
class Phase {
 public:
  // As in Phase("Planning the memory").
  explicit Phase(std::string work, std::chrono::milliseconds patience = std::chrono::seconds(3));
  ~Phase() { ended_.set_value(); }
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;

 private:
  std::promise<void> ended_;
  std::future<void> watcher_;
};

// Does the work as a Phase, and returns its result.
template <class Work>
decltype(auto) in_phase(std::string name, const Work& work) {
  const Phase phase(std::move(name));
  return work();
}

}  // namespace onmt
