#pragma once

#include <gmock/gmock.h>

#include <map>

#include "onmt/document/translate_texts.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Translates by a function. A target word attends to the source words that it is the same as but
// for case, or that `origins` names.
class FakeModel : public SentenceModel {
 public:
  explicit FakeModel(std::function<std::string(std::string_view)> function = upper_cased)
      : function_(std::move(function)) {}

  Reading reading_of(std::string_view) const override {
    return {.unit = unit, .languages = languages};
  }
  const Spelling& source_spelling() const override { return spelling_; }
  bool has_tag(std::string_view tag) const override { return tag == "<BT>"; }
  bool fits(std::string_view text, TextUnit) const override { return text.size() <= longest; }

  void translate(std::span<const Source> sources, const OnEnd& on_end) override {
    ++calls;
    for (const Source& source : sources) {
      const std::string& text = seen.emplace_back(
          source.reading->mends_spelling() ? spelling_.readable(source.text) : source.text);
      steered_to.insert(steered_to.end(), source.terms.begin(), source.terms.end());
      const bool is_steered = !source.terms.empty() && !steered_reply.empty();
      on_end(&source - sources.data(), {{is_steered ? steered_reply : function_(text)}});
    }
  }

  // The longer, the likelier.
  std::vector<double> score(std::span<const Bitext> pairs) override {
    std::vector<double> scores;
    for (const Bitext& pair : pairs) scores.push_back(10.0 * pair.sides.tgt.text.size());
    return scores;
  }

  std::vector<Attention> align(std::span<const Bitext> pairs) override {
    std::vector<Attention> results;
    for (const Bitext& pair : pairs) {
      const auto& [source, target] = pair.sides;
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

  TextUnit unit = TextUnit::sentence;
  Sided<std::string> languages;
  std::size_t longest = 1000;
  std::string steered_reply;
  std::map<std::string, std::string> origins;
  Tokens seen;
  Tokens steered_to;
  int calls = 0;

 private:
  std::function<std::string(std::string_view)> function_;
  // Like T5's: most of ASCII and a few more, after a normalisation.
  Spelling spelling_{[](const std::string& text) {
    static const Regex kLacks(R"([^ -~äöüßé€£°“”’…]|[{}\\~<^])");
    std::string normal = text;
    replace_all(normal, "½", "12");
    replace_all(normal, "³", "3");
    replace_all(normal, "ﬁ", "fi");
    return kLacks.occurs_in(normal) ? std::nullopt : std::optional(normal);
  }};
};

inline FakeModel identity() {
  return FakeModel([](std::string_view text) { return std::string(text); });
}

// A model that reorders, and writes capitals.
inline std::string backwards(std::string_view text) {
  Tokens words = split_words(upper_cased(text));
  std::ranges::reverse(words);
  return join(words);
}

inline FakeModel saying(const std::string& reply) {
  return FakeModel([=](std::string_view) { return reply; });
}

inline ScoredText result_of(const std::string& text, const DocumentOptions& options,
                            FakeModel& model) {
  std::shared_ptr<const GlossaryFile::Terms> terms;
  if (!options.glossary.empty()) terms = GlossaryFile(options.glossary).terms(model.languages);
  const TextTranslator translator(options, model, {terms, terms ? &terms->glossary : nullptr});
  const Document document = translator.read({text, {"in"}});
  return translator.translate({&document, 1})[0][0];
}

inline std::string translated(const std::string& text, const DocumentOptions& options,
                              FakeModel& model, const std::string& language = "") {
  if (!language.empty()) model.languages.tgt = language;
  return result_of(text, options, model).text;
}

inline std::string translated(const std::string& text, const DocumentOptions& options = {},
                              FakeModel&& model = FakeModel(), const std::string& language = "") {
  return translated(text, options, model, language);
}

inline Tokens kinds_of(const Notices& notices) {
  Tokens kinds;
  for (const Notice& notice : notices) kinds.emplace_back(name_of(notice.kind));
  return kinds;
}

}  // namespace onmt::testing
