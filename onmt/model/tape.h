#pragma once

#include <any>
#include <stdexcept>
#include <vector>

namespace onmt {

// What a forward pass keeps for the backward pass. Each layer's `forward` pushes one value of a
// type of its own, and its `backward` pops it again. There is no autograd graph, so what is kept,
// and for how long, can be read off the code. A push without its pop is a bug that would give wrong
// gradients, so it throws std::logic_error.
class Tape {
 public:
  Tape() = default;

  // A tape that keeps nothing: for inference, frozen layers, and layers to be recomputed.
  static Tape& off() {
    static Tape tape(/*on=*/false);
    return tape;
  }

  // `owner` is the layer.
  template <class Saved>
  void push(const void* owner, Saved saved) {
    if (on_) entries_.push_back({owner, std::move(saved)});
  }

  template <class Saved>
  Saved pop(const void* owner) {
    Saved* top = entries_.empty() || entries_.back().owner != owner
                     ? nullptr
                     : std::any_cast<Saved>(&entries_.back().saved);
    if (top == nullptr) throw std::logic_error("a layer's backward does not mirror its forward");
    Saved saved = std::move(*top);
    entries_.pop_back();
    return saved;
  }

  // Ends a backward pass.
  void require_empty() const {
    if (!entries_.empty()) throw std::logic_error("a backward pass has left values on the tape");
  }

 private:
  struct Entry {
    const void* owner;
    std::any saved;
  };

  explicit Tape(bool on) : on_(on) {}

  bool on_ = true;
  std::vector<Entry> entries_;
};

}  // namespace onmt
