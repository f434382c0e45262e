#pragma once

#include <gmock/gmock.h>

#include <map>

#include "onmt/document/translate_texts.h"
#include "onmt/document/unicode.h"
#include "onmt/text/words.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Translates by a function. A target word attends to the source words that it is the same as but
// for case, or that `origins` names.
class FakeModel : public SentenceModel {
 public:
  explicit FakeModel(std::function<std::string(std::string_view)> function = upper_cased)
      : function_(std::move(function)) {}

  bool fits(std::string_view sentence) const override { return sentence.size() <= longest; }

  std::vector<std::vector<ScoredText>> translate(std::span<const Source> sources) override {
    ++calls;
    std::vector<std::vector<ScoredText>> results;
    for (const Source& source : sources) {
      seen.emplace_back(source.text);
      steered_to.insert(steered_to.end(), source.terms.begin(), source.terms.end());
      results.push_back({{function_(source.text)}});
    }
    return results;
  }

  std::vector<Attention> align(std::span<const Sided<Worded>> pairs) override {
    std::vector<Attention> results;
    for (const auto& [source, target] : pairs) {
      Attention& rows = results.emplace_back();
      for (const TextRange& word : target.words) {
        const std::string written(word.of(target.text));
        const std::string origin = origins.contains(written) ? origins.at(written) : written;
        std::vector<float>& row = rows.emplace_back();
        for (const TextRange& other : source.words)
          row.push_back(case_folded(other.of(source.text)) == case_folded(origin) ? 1 : 0.01F);
      }
    }
    return results;
  }

  std::size_t longest = 1000;
  std::map<std::string, std::string> origins;
  Tokens seen;
  Tokens steered_to;
  int calls = 0;

 private:
  std::function<std::string(std::string_view)> function_;
};

inline FakeModel identity() {
  return FakeModel([](std::string_view text) { return std::string(text); });
}

inline FakeModel saying(const std::string& reply) {
  return FakeModel([=](std::string_view) { return reply; });
}

inline std::string translated(const std::string& text, const DocumentOptions& options,
                              FakeModel& model, const std::string& language = "") {
  const TextTranslator translator(options, language);
  const Document document = translator.read(text, {"in"});
  return translator.translate({&document, 1}, model)[0][0].text;
}

inline std::string translated(const std::string& text, const DocumentOptions& options,
                              FakeModel&& model = FakeModel(), const std::string& language = "") {
  return translated(text, options, model, language);
}

}  // namespace onmt::testing
