#include "onmt/formats/sentence_rules.h"

#include <unicode/uchar.h>

#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "onmt/base/utf8.h"
#include "onmt/formats/protobuf.h"

namespace onmt {
namespace {

// The few messages of onnx.proto that are needed, by their field numbers.
namespace onnx {

using namespace protobuf;

constexpr int kFloat = 1;
constexpr int kInt64 = 7;

std::string constant(const char* name, std::initializer_list<int> shape,
                     std::span<const float> values) {
  std::string tensor;
  for (const int size : shape) tensor += integer_field(1, size);
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  return bytes_field(
      5, tensor + integer_field(2, kFloat) + bytes_field(8, name) + bytes_field(9, bytes));
}

std::string list_attribute(const char* name, std::initializer_list<int> values) {
  constexpr int kIntegers = 7;
  std::string attribute = bytes_field(1, name) + integer_field(20, kIntegers);
  for (const int value : values) attribute += integer_field(8, value);
  return bytes_field(5, attribute);
}

std::string node(const char* operation, std::initializer_list<const char*> inputs,
                 const char* output, const std::string& attributes = "") {
  std::string fields;
  for (const char* input : inputs) fields += bytes_field(1, input);
  return bytes_field(1, fields + bytes_field(2, output) + bytes_field(4, operation) + attributes);
}

// A tensor of any shape.
std::string port(const char* name, int type) {
  return bytes_field(1, name) + bytes_field(2, bytes_field(1, integer_field(1, type)));
}

std::string metadata(const char* key, const nlohmann::json& value) {
  return bytes_field(14, bytes_field(1, key) + bytes_field(2, value.dump()));
}

}  // namespace onnx

// MiniSBD turns each character into an id, and ours are these kinds.
enum Sign {
  kPad,
  kPlain,
  kSpace,
  kDot,
  kStop,
  kWideStop,
  kCloser,
  kCapital,
  kSmall,
  kDigit,
  kSigns
};

nlohmann::json signs_by_character() {
  nlohmann::json signs = {{"<PAD>", kPad}, {"<UNK>", kPlain}, {" ", kSpace}, {".", kDot}};
  for (const char* stop : {"!", "?", "؟", "۔", "।", "።"}) signs[stop] = kStop;
  for (const char* stop : {"。", "！", "？"}) signs[stop] = kWideStop;
  for (const char* closer : {"」", "』", "”", "’", "）"}) signs[closer] = kCloser;
  for (char32_t code = U'0'; code <= 0xFFFF; ++code) {
    const auto category = u_charType(static_cast<UChar32>(code));
    std::string character;
    append_utf8(character, code);
    if (category == U_UPPERCASE_LETTER) signs[character] = kCapital;
    // Georgian has small letters, but starts no sentence with a capital.
    const bool is_georgian = code >= U'ა' && code <= U'ჿ';
    if (category == U_LOWERCASE_LETTER && !is_georgian) signs[character] = kSmall;
    if (category == U_DECIMAL_DIGIT_NUMBER) signs[character] = kDigit;
  }
  return signs;
}

// MiniSBD takes the best of five labels for each character. Two of them end a sentence.
constexpr int kLabels = 5;
constexpr int kAfterDot = 2;
constexpr int kAfterStop = 4;
constexpr int kReach = 3;  // Characters seen on either side.
constexpr int kWindow = 2 * kReach + 1;

// A sign at some distance counts for or against a label, which wins if the sum reaches 2.
struct Evidence {
  int label;
  Sign sign;
  int distance;
  float weight;
};

constexpr Evidence kEvidence[] = {
    {kAfterDot, kDot, 0, 1},       {kAfterDot, kSpace, 1, 1},      {kAfterDot, kSmall, 2, -1},
    {kAfterDot, kDigit, 2, -1},     // no. 5
    {kAfterDot, kDigit, -1, -1},    // 3. Oktober
    {kAfterDot, kDot, -2, -1},      // e.g.
    {kAfterDot, kCapital, -1, -1},  // J. Smith
    {kAfterDot, kCapital, -2, -1},  // Dr.
    {kAfterDot, kCapital, -3, -1},  // Mrs.
    {kAfterStop, kStop, 0, 1},     {kAfterStop, kSpace, 1, 1},     {kAfterStop, kSmall, 2, -1},
    {kAfterStop, kWideStop, 0, 3}, {kAfterStop, kWideStop, 1, -2}, {kAfterStop, kCloser, 1, -2}};

}  // namespace

std::string sentence_rules_model() {
  std::array<float, std::size_t{kSigns} * kSigns> one_hot{};
  for (int sign = 0; sign < kSigns; ++sign) one_hot.at(sign * kSigns + sign) = 1;
  std::array<float, std::size_t{kLabels} * kSigns * kWindow> weights{};
  for (const auto& [label, sign, distance, weight] : kEvidence) {
    weights.at((label * kSigns + sign) * kWindow + kReach + distance) = weight;
  }
  const std::array<float, kLabels> bias{1.5F};  // The first label cuts nothing.

  // [lines, characters] -> [lines, signs, characters] -> [lines, characters, labels]
  using namespace onnx;
  const std::string swap = list_attribute("perm", {0, 2, 1});
  const std::string graph =
      node("Gather", {"one_hot", "units"}, "signs") + node("Transpose", {"signs"}, "rows", swap) +
      node("Conv", {"rows", "weights", "bias"}, "sums", list_attribute("pads", {kReach, kReach})) +
      node("Transpose", {"sums"}, "labels", swap) + bytes_field(2, "sentence rules") +
      constant("one_hot", {kSigns, kSigns}, one_hot) +
      constant("weights", {kLabels, kSigns, kWindow}, weights) + constant("bias", {kLabels}, bias) +
      bytes_field(11, port("units", kInt64)) + bytes_field(11, port("features", kFloat)) +
      bytes_field(12, port("labels", kFloat));
  constexpr int kFormatVersion = 7;
  constexpr int kOperatorSet = 13;
  return integer_field(1, kFormatVersion) + bytes_field(7, graph) +
         bytes_field(8, integer_field(2, kOperatorSet)) + metadata("config", {{"batch_size", 1}}) +
         metadata("vocab", {{"_unit2id", signs_by_character()}});
}

}  // namespace onmt
