#pragma once

#include <atomic>
#include <exception>
#include <utility>

namespace onmt {

struct Preempted : std::exception {};

// While one lives, its thread's forward passes throw Preempted once the flag is raised. Of several
// threads that watch one flag, only the first to see it does.
class Preemptible {
 public:
  explicit Preemptible(std::atomic<bool>* flag) : outer_(std::exchange(watched(), flag)) {}
  ~Preemptible() { watched() = outer_; }
  Preemptible(const Preemptible&) = delete;
  Preemptible& operator=(const Preemptible&) = delete;

  static void check() {
    if (watched() != nullptr && watched()->exchange(false)) throw Preempted();
  }

 private:
  static std::atomic<bool>*& watched() {
    static thread_local std::atomic<bool>* flag = nullptr;
    return flag;
  }

  std::atomic<bool>* outer_;
};

}  // namespace onmt
