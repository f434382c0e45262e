#include "onmt/data/column_names.h"

#include <algorithm>

#include "onmt/text/languages.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

constexpr std::string_view kRoles =
    "source src target tgt trg translation translated original reference ref input output text "
    "sentence segment language quelle quelltext ziel zieltext übersetzung cible traduction";

constexpr std::string_view kLanguages =
    "afrikaans albanian amharic arabic armenian basque bengali bulgarian burmese catalan chinese "
    "croatian czech danish dutch english estonian filipino finnish french galician georgian german "
    "greek gujarati hausa hebrew hindi hungarian icelandic indonesian irish italian japanese "
    "kannada kazakh khmer korean latvian lithuanian malay malayalam maltese marathi nepali "
    "norwegian persian polish portuguese punjabi romanian russian serbian sinhala slovak slovenian "
    "somali spanish swahili swedish tagalog tamil telugu thai turkish ukrainian urdu uzbek "
    "vietnamese welsh yoruba zulu simplified traditional deutsch englisch français anglais español "
    "allemand espagnol französisch spanisch alemán francés tedesco francese inglés italiano "
    "inglese português nederlands polski 中文 英文 日本語 英語";

constexpr std::string_view kLanguageCodes =
    "af am ar bg bn ca cs cy da de el en es et eu fa fi fr ga gl gu ha he hi hr hu hy id is it ja "
    "ka kk km kn ko lt lv ml mr ms mt my nb ne nl no pa pl pt ro ru si sk sl so sq sr sv sw ta te "
    "th tl tr uk ur uz vi yo zh zu ara arb ces deu eng fra hin ita jpn kor nld pol por rus spa tha "
    "tur ukr vie zho";

bool is_listed(std::string_view list, std::string_view word) {
  return std::ranges::count(split_words(list), word) > 0;
}

}  // namespace

std::string column_key(std::string_view cell) {
  std::string key = join(split_words(cell));
  if (key.size() >= 2 && key.front() == '"' && key.back() == '"')
    key = key.substr(1, key.size() - 2);
  for (char& c : key) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return key;
}

bool is_column_name(std::string_view cell) {
  const std::string key = column_key(cell);
  Tokens words = split_words(key.substr(0, key.find('(')));
  for (std::string& word : words) word = word.substr(0, word.find_first_of("-_"));
  const auto is_name = [](const std::string& word) {
    return is_listed(kRoles, word) || is_listed(kLanguages, word);
  };
  const auto is_code = [](const std::string& word) { return is_listed(kLanguageCodes, word); };
  // Codes are also ordinary words, so several in a row, as in "it is", name nothing.
  const auto codes = std::ranges::count_if(words, is_code);
  return !words.empty() && codes <= 1 &&
         codes + std::ranges::count_if(words, is_name) == std::ssize(words);
}

bool are_headings_reversed(const Sided<std::string_view>& headings,
                           const Sided<std::string>& languages) {
  static const Regex kRolesReversed(R"(^(?:target|tgt|trg)\b.*\t(?:source|src)\b)");
  static const Regex kName(R"(^[^(]*[^(\s])");
  Sided<std::string> named;
  for (const Side side : kSides) {
    const std::string key = column_key(headings[side]);
    if (const auto name = kName.find(key); !name.empty())
      named[side] =
          language_called(name[0].of(key), std::array{languages.src, languages.tgt}).value_or("");
  }
  return is_reversed(named, languages) ||
         kRolesReversed.occurs_in(column_key(headings.src) + '\t' + column_key(headings.tgt));
}

}  // namespace onmt
