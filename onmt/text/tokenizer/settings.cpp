#include "onmt/text/tokenizer/settings.h"

#include <fmt/format.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <utility>

#include "onmt/base/error.h"
#include "onmt/options/yaml.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// Reads {'key': value, ...}, where a value is a string, a bare word or a flat list.
class DictReader {
 public:
  DictReader(std::string_view text, std::string_view key) : rest_(text), key_(key) {}

  std::vector<std::pair<std::string, std::string>> entries() {
    std::vector<std::pair<std::string, std::string>> entries;
    expect('{');
    while (!accept('}')) {
      std::string name = value();
      expect(':');
      entries.emplace_back(std::move(name), value());
      if (!accept(',') && !rest_.starts_with('}')) fail();
    }
    if (!is_blank(rest_)) fail();
    return entries;
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError(fmt::format(
        "{} must be a plain dict, such as \"{{'mode': 'none', 'spacer_annotate': True}}\"", key_));
  }

  bool accept(char c) {
    while (!rest_.empty() && is_ascii_space(rest_.front())) rest_.remove_prefix(1);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char c) {
    if (!accept(c)) fail();
  }

  std::string take_until(std::string_view stops) {
    const std::size_t end = rest_.find_first_of(stops);
    if (end == std::string_view::npos) fail();
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return text;
  }

  std::string take_through(char close) {
    std::string text = take_until({&close, 1});
    expect(close);
    return text;
  }

  std::string value() {
    for (const char quote : {'\'', '"'}) {
      if (!accept(quote)) continue;
      std::string text = take_through(quote);
      if (text.find('\\') != std::string::npos) fail();
      return text;
    }
    if (accept('[')) return "[" + take_through(']') + "]";
    std::string word = take_until(",:} \t\n");
    if (word.empty()) fail();
    return word;
  }

  std::string_view rest_;
  std::string_view key_;
};

constexpr std::pair<std::string_view, TokenizerSettings::Mode> kTokenizerModes[] = {
    {"conservative", TokenizerSettings::Mode::conservative},
    {"aggressive", TokenizerSettings::Mode::aggressive},
    {"char", TokenizerSettings::Mode::character},
    {"space", TokenizerSettings::Mode::space},
    {"none", TokenizerSettings::Mode::none}};

constexpr std::pair<std::string_view, bool TokenizerSettings::*> kTokenizerFlags[] = {
    {"no_substitution", &TokenizerSettings::no_substitution},
    {"with_separators", &TokenizerSettings::with_separators},
    {"allow_isolated_marks", &TokenizerSettings::allow_isolated_marks},
    {"support_prior_joiners", &TokenizerSettings::support_prior_joiners},
    {"case_markup", &TokenizerSettings::case_markup},
    {"soft_case_regions", &TokenizerSettings::soft_case_regions},
    {"joiner_annotate", &TokenizerSettings::joiner_annotate},
    {"joiner_new", &TokenizerSettings::joiner_new},
    {"spacer_annotate", &TokenizerSettings::spacer_annotate},
    {"spacer_new", &TokenizerSettings::spacer_new},
    {"preserve_placeholders", &TokenizerSettings::preserve_placeholders},
    {"preserve_segmented_tokens", &TokenizerSettings::preserve_segmented_tokens},
    {"segment_case", &TokenizerSettings::segment_case},
    {"segment_numbers", &TokenizerSettings::segment_numbers},
    {"segment_alphabet_change", &TokenizerSettings::segment_alphabet_change}};

// The row of a table of pairs that has this name, or null.
template <class Row, std::size_t kRows>
const Row* row_named(const Row (&table)[kRows], std::string_view name) {
  const Row* row = std::ranges::find(table, name, &Row::first);
  return row == std::end(table) ? nullptr : row;
}

// From a list such as ['Han', "Thai"].
std::vector<int> script_codes(std::string list, std::string_view key) {
  if (!list.starts_with('[')) {
    throw InputError(fmt::format("{}: 'segment_alphabet' must be a list, such as ['Han']", key));
  }
  std::ranges::replace_if(
      list, [](char c) { return std::string_view("[],'\"").find(c) != std::string_view::npos; },
      ' ');
  std::vector<int> codes;
  for (const std::string& name : split_words(list)) {
    // Older configs name these two blocks. They hold no letters, so nothing in them is ever joined.
    if (name == "Kangxi" || name == "Kanbun") continue;
    codes.push_back(u_getPropertyValueEnum(UCHAR_SCRIPT, name.c_str()));
    if (codes.back() != UCHAR_INVALID_CODE) continue;
    throw InputError(
        fmt::format("{}: '{}' in segment_alphabet is no Unicode script, as Han or Thai is", key,
                    excerpt(name)));
  }
  return codes;
}

InputError no_such_setting(const std::string& name, std::string_view key) {
  const bool is_of_subwords =
      name.starts_with("bpe_") || name.starts_with("sp_") || name.starts_with("vocabulary");
  const char* reason = name == "case_feature" ? "there are no word features; use case_markup"
                       : is_of_subwords
                           ? "use src_subword_type, src_subword_model and their relatives"
                           : "the Tokenizer has no such setting";
  return InputError(fmt::format("{}: '{}' is not supported: {}", key, excerpt(name), reason));
}

void refuse_contradictions(const TokenizerSettings& settings, std::string_view key) {
  using Mode = TokenizerSettings::Mode;
  const auto refuse = [&](bool applies, const char* remedy) {
    if (applies) throw InputError(fmt::format("{}: {}", key, remedy));
  };
  refuse(settings.joiner_annotate && settings.spacer_annotate,
         "set joiner_annotate or spacer_annotate, not both");
  refuse(settings.with_separators && (settings.joiner_annotate || settings.spacer_annotate),
         "with_separators keeps the spaces, so it needs no joiner_annotate or spacer_annotate");
  refuse(settings.joiner_new && !settings.joiner_annotate, "joiner_new needs joiner_annotate");
  refuse(settings.spacer_new && !settings.spacer_annotate, "spacer_new needs spacer_annotate");
  refuse(settings.case_markup && (settings.mode == Mode::none || settings.mode == Mode::space),
         "case_markup needs the mode conservative, aggressive or char");
  refuse(settings.support_prior_joiners && split_characters(settings.joiner).size() != 1,
         "support_prior_joiners needs a joiner of one character");
}

}  // namespace

TokenizerSettings TokenizerSettings::parse(std::string_view kwargs, std::string_view key) {
  TokenizerSettings settings;
  for (const auto& [name, value] : DictReader(kwargs, key).entries()) {
    if (value == "None") continue;
    if (const auto* flag = row_named(kTokenizerFlags, name)) {
      if (value != "True" && value != "False") {
        throw InputError(fmt::format("{}: '{}' must be True or False", key, name));
      }
      settings.*flag->second = value == "True";
    } else if (name == "mode") {
      const auto* mode = row_named(kTokenizerModes, value);
      if (mode == nullptr) {
        throw InputError(fmt::format(
            "{}: there is no tokeniser mode '{}', only conservative, aggressive, char, space and "
            "none",
            key, excerpt(value)));
      }
      settings.mode = mode->second;
    } else if (value == "False" || value == "[]") {
      continue;  // It asks for nothing, whatever it is.
    } else if (name == "lang") {
      settings.lang = value;
    } else if (name == "joiner") {
      if (!value.empty()) settings.joiner = value;
    } else if (name == "segment_alphabet") {
      settings.segment_alphabet = script_codes(value, key);
    } else {
      throw no_such_setting(name, key);
    }
  }
  refuse_contradictions(settings, key);
  // Markup can restore only a word in one case, or with one capital.
  settings.segment_case |= settings.case_markup;
  return settings;
}

}  // namespace onmt
