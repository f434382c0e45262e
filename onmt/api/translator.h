#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace onmt {

struct Translation {
  std::string text;
  float score = 0;   // What onmt_translate -with_score writes.
  bool cut = false;  // The source or the translation met its length limit.
};

// A model that is loaded once and translates raw text. Any number of threads may share one.
// Failures are thrown as std::runtime_error, with a message for the user.
class Translator {
 public:
  // onmt_translate's options for the model, transforms, device and search, with values as in YAML:
  //   Translator("model.safetensors", {{"beam_size", "4"}, {"precision", "int8"}})
  using Options = std::map<std::string, std::string>;

  explicit Translator(const std::string& model_path, const Options& options = {});
  Translator(Translator&& other) noexcept;
  Translator& operator=(Translator&& other) noexcept;
  ~Translator();

  // A segment is UTF-8, and usually one sentence. A blank one gives an empty text.
  Translation translate(std::string_view segment) const;

  // The same for each, in order, but much faster than one by one.
  std::vector<Translation> translate_all(const std::vector<std::string>& segments) const;

 private:
  class Model;
  std::unique_ptr<const Model> model_;
};

}  // namespace onmt
