#include "onmt/formats/pickle.h"

#include <fmt/format.h>

#include <array>

namespace onmt::pickle {
namespace {

const Value& none() {
  static const Value value;
  return value;
}

std::string_view describe(Kind kind) {
  constexpr std::array kNames{"nothing", "a boolean", "an integer", "a huge integer",
                              "a float", "a string",  "bytes",      "a list",
                              "a dict",  "a class",   "an object",  "a storage"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace

const Value& Value::expect(Kind kind) const {
  if (kind_ == kind) return *this;
  throw InputError(
      fmt::format("the file holds {} where {} belongs", describe(kind_), describe(kind)));
}

bool Value::boolean() const { return expect(Kind::boolean).number_ != 0; }

std::int64_t Value::integer() const { return expect(Kind::integer).number_; }

double Value::real() const { return std::bit_cast<double>(expect(Kind::real).number_); }

std::string_view Value::text() const {
  return kind_ == Kind::bytes || kind_ == Kind::big_integer ? text_ : expect(Kind::string).text_;
}

std::span<const Value* const> Value::items() const { return expect(Kind::list).items_; }

const Value& Value::at(std::size_t index) const {
  if (index >= items().size()) throw InputError("a list in the file is too short");
  return *items_[index];
}

const Value& Value::operator[](std::string_view key) const {
  const Value* found = &none();
  if (attributes().kind_ != Kind::dict) return *found;
  for_each_entry([&](const Value& name, const Value& value) {
    if (name.kind_ == Kind::string && name.text_ == key) found = &value;
  });
  return *found;
}

std::string Value::class_name() const {
  constexpr std::size_t kLongest = 200;
  const Value& global = kind_ == Kind::object ? *items_[0] : *this;
  if (global.kind_ != Kind::global) return {};
  return fmt::format("{}.{}", global.items_[0]->text_.substr(0, kLongest),
                     global.items_[1]->text_.substr(0, kLongest));
}

const Value& Value::arguments() const {
  return kind_ == Kind::persistent_id ? *items_[0] : *expect(Kind::object).items_[1];
}

}  // namespace onmt::pickle
