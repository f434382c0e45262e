#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/formats/bytes.h"

// Python's pickle format, protocols 2 to 4, read as data. Nothing is imported or called: where
// Python would build an object, we keep a record of its class, arguments and state.
namespace onmt::pickle {

// Well above a checkpoint with a million-word vocabulary.
inline constexpr std::int64_t kMaxValues = 5'000'000;
inline constexpr std::int64_t kMaxInstructions = 4 * kMaxValues;

enum class Kind : std::uint8_t {
  none,
  boolean,
  integer,
  big_integer,  // Over 64 bits; text() has its bytes.
  real,
  string,
  bytes,
  list,           // Also a tuple or a set.
  dict,           // Also an OrderedDict.
  global,         // A class or function, by name.
  object,         // What calling a global would have made.
  persistent_id,  // Refers to data outside the pickle; arguments() is the reference.
};

// Values may refer to each other in cycles and to any depth, so walk them only to a known depth.
// Asking for the wrong kind throws InputError.
class Value {
 public:
  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::none; }

  bool boolean() const;
  std::int64_t integer() const;
  double real() const;
  std::string_view text() const;  // Of a string or bytes.

  // Of a list.
  std::span<const Value* const> items() const;
  const Value& at(std::size_t index) const;

  // Calls visit(key, value) for a dict, or for an object's attributes.
  template <class Visit>
  void for_each_entry(Visit visit) const {
    const auto& items = attributes().expect(Kind::dict).items_;
    for (std::size_t i = 0; i < items.size(); i += 2) visit(*items[i], *items[i + 1]);
  }

  // A dict's entry or an object's attribute. None if there is no such thing, so lookups chain.
  const Value& operator[](std::string_view key) const;

  // Of a global, or of an object's class, as in "argparse.Namespace". Empty for anything else.
  std::string class_name() const;
  const Value& arguments() const;

 private:
  friend class Machine;

  const Value& expect(Kind kind) const;
  const Value& attributes() const {
    return state_ != nullptr && kind_ == Kind::object ? *state_ : *this;
  }

  Kind kind_ = Kind::none;
  std::int64_t number_ = 0;  // A real's bits, too.
  std::string_view text_;
  // A dict has keys and values in turn; a global, module and name; an object, class and arguments.
  std::vector<const Value*> items_;
  const Value* state_ = nullptr;
};

// One pickle and all its values. Their text points into the bytes, which must outlive it.
class Document {
 public:
  // Leaves the cursor just after the pickle.
  explicit Document(ByteCursor& cursor);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const Value& root() const { return *root_; }

  // Every value, reachable or not.
  const std::deque<Value>& values() const { return values_; }

 private:
  std::deque<Value> values_;
  const Value* root_;
};

}  // namespace onmt::pickle
