#include "onmt/text/normalize.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "onmt/base/utf8.h"
#include "onmt/options/yaml.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

// Rewrites one language's text by a list of substitutions, each of which sees the result of those
// before it.
class Punctuation {
 public:
  Punctuation(const NormalizeOptions& options, std::string_view language) {
    const auto is_one_of = [&](std::initializer_list<std::string_view> codes) {
      return std::ranges::count(codes, language) > 0;
    };
    if (options.pre_replace_unicode_punct.value_or(false)) narrow_east_asian_signs();
    space_brackets();
    if (options.penn.value_or(true)) add(R"([`']{2})", R"( " )").add("`", "'");
    plain_quotes_and_dashes();
    drop_no_break_spaces();
    if (options.norm_quote_commas.value_or(true)) {
      if (language == "en") add(R"("([.,]+))", R"($1")");
      if (is_one_of({"de", "es", "fr"})) {
        add(R"(,")", R"(",)").add(R"~((\.++)(*SKIP)"(SPACE*[^<]))~", R"("$1$2)");
      }
    }
    if (options.norm_numbers.value_or(true)) {
      add(R"((\d)NBSP(\d))", is_one_of({"cs", "cz", "de", "es", "fr"}) ? "$1,$2" : "$1.$2");
    }
    if (options.post_remove_control_chars.value_or(false)) add(R"(\p{C})", "");
    add(R"(^SPACE+|SPACE++(*SKIP)\z)", "");
  }

  Tokens rewrite(const Tokens& words) const {
    std::string text = join(words);
    for (const auto& [pattern, replacement] : substitutions_)
      pattern.replace_all(text, replacement);
    return split_words(text);
  }

 private:
  // In a pattern, NBSP is a no-break space, and SPACE is all that Python takes for whitespace.
  Punctuation& add(std::string pattern, std::string replacement) {
    replace_all(pattern, "NBSP", "\u00a0");
    replace_all(pattern, "SPACE", R"([\t-\r\x1c-\x1f\x85\p{Z}])");
    substitutions_.emplace_back(Regex(pattern), std::move(replacement));
    return *this;
  }

  void narrow_east_asian_signs() {
    constexpr char32_t kToFullWidth = 0xfee0;
    for (const char sign : std::string_view("!%(),0123456789:;?~")) {
      std::string wide;
      append_utf8(wide, sign + kToFullWidth);
      add(wide, {sign});
    }
    add("[。．]SPACE*", ". ").add("、", ",").add("∶", ":").add("━", "-");
    add("[“”《》「」]", R"(")").add("’", "'").add("…", "...");
    add("\u3008", "<").add("\u3009", ">").add("【", "[").add("】", "]");
  }

  // Outside them and not inside, and not before the signs that follow a word directly.
  void space_brackets() {
    add(R"(\()", " (").add(R"(\))", ") ").add("  +", " ");
    add(R"((?<=\() | (?=[):;])|(?<=\)) (?=[.!?,])|(?<=\d) (?=%))", "");
  }

  void plain_quotes_and_dashes() {
    add("[´‘’‚]", "'").add("[“”„]|''", R"(")").add("–", "-").add("—", " - ").add("…", "...");
    add("NBSP«NBSP", R"(")").add("«NBSP?", R"(")").add("NBSP»NBSP?|»", R"(")");
  }

  // Those that French puts around punctuation and units.
  void drop_no_break_spaces() {
    add("NBSP(?=%)", "").add("(?<=nº)NBSP|NBSP(?=ºC|cm)", " ");
    add("NBSP(?=[:;!?])", "").add("(?<=,)NBSP", " ").add("  +", " ");
  }

  std::vector<std::pair<Regex, std::string>> substitutions_;
};

class Normalize final : public Transform {
 public:
  Normalize(const NormalizeOptions& options, const Sided<std::string>& languages)
      : sides_{{options, languages.src}, {options, languages.tgt}} {}

  Verdict apply(Example& example, RandomStream&) const override {
    for (const Side side : kSides) example[side] = sides_[side].rewrite(example[side]);
    return Verdict::keep();
  }

 private:
  Sided<Punctuation> sides_;
};

}  // namespace

void NormalizeOptions::describe(OptionSet& option) {
  option("penn", penn, "normalize rewrites the Penn Treebank's quotes. If unset, it does.");
  option("norm_quote_commas", norm_quote_commas,
         "normalize orders quotes and commas as en, de, es and fr do. If unset, it does.");
  option("norm_numbers", norm_numbers,
         "normalize makes a point or comma of a no-break space between digits. If unset, it does.");
  option("pre_replace_unicode_punct", pre_replace_unicode_punct,
         "normalize first makes ASCII of East Asian punctuation and digits.");
  option("post_remove_control_chars", post_remove_control_chars,
         "normalize last removes control characters.");
}

void NormalizeOptions::update(const NormalizeOptions& changes) {
  for (const auto setting :
       {&NormalizeOptions::penn, &NormalizeOptions::norm_quote_commas,
        &NormalizeOptions::norm_numbers, &NormalizeOptions::pre_replace_unicode_punct,
        &NormalizeOptions::post_remove_control_chars}) {
    if (changes.*setting) this->*setting = changes.*setting;
  }
}

std::string NormalizeOptions::str() const {
  NormalizeOptions copy = *this;
  OptionSet options;
  copy.describe(options);
  return one_line(options.to_node());
}

NormalizeOptions NormalizeOptions::parse(const std::string& yaml) {
  const Location at{"the stored settings of normalize"};
  NormalizeOptions result;
  OptionSet options;
  result.describe(options);
  Problems problems;
  options.read(parse_yaml(yaml, at), at, problems);
  problems.throw_errors();
  return result;
}

std::unique_ptr<Transform> make_normalize(const NormalizeOptions& options,
                                          const Sided<std::string>& languages) {
  return std::make_unique<Normalize>(options, languages);
}

}  // namespace onmt
