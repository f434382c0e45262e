#include "onmt/document/translation_memory.h"

#include <fmt/format.h>
#include <filesystem>
#include "onmt/base/atomic_file.h"

#include "onmt/data/tmx_units.h"
#include "onmt/document/formats/tags.h"
#include "onmt/formats/checksum.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

constexpr const char* kMemoryTool = "onmt";
constexpr const char* kMachine = "MT!";  // As translators' tools mark a machine's work.

std::string spaced_plainly(std::string_view text) { return join(split_words(text)); }

// A line's own tag may ask for another language.
bool serves(const SentenceModel::Reading& reading) { return reading.lead.empty(); }

std::string seal_of(std::string_view target) {
  Checksum checksum;
  checksum.add(target);
  return checksum.hex();
}

}  // namespace

TranslationMemory::TranslationMemory(const std::string& path, Sided<std::string> languages,
                                     std::string settings)
    : languages_(std::move(languages)), settings_(std::move(settings)), own_path_(path) {
  if (!is_language(languages_.src) || !is_language(languages_.tgt))
    throw InputError({path},
                     "a translation memory needs its languages; give -src_lang and -tgt_lang");
  if (!read(own_path_)) {
    own_path_ = std::filesystem::path(path).replace_extension(".machine.tmx");
    if (!read(own_path_))
      throw InputError(
          {own_path_},
          "another program made this, so it cannot take the model's translations; rename it");
  }
  require_writable_folder(std::filesystem::absolute(own_path_).parent_path());
  lock_.emplace(own_path_ + ".lock", "two jobs cannot add to one translation memory at once");
}

// Of two units for one source, the later counts.
bool TranslationMemory::read(const std::string& path) {
  if (!std::filesystem::exists(path) || std::filesystem::is_empty(path)) return true;
  Attributes header;
  StringMap<std::optional<Side>> sides;
  read_tmx_units(TextSource(path), header, [&](const TmxUnit& unit) {
    Sided<std::string> pair;
    for (const auto& [language, text] : unit.variants) {
      const auto [side, is_new] = sides.try_emplace(language);
      for (const Side each : kSides) {
        if (is_new && is_same_language(language, languages_[each])) side->second = each;
        if (side->second == each &&
            (pair[each].empty() || language == tmx_language(languages_[each])))
          pair[each] = text;
      }
    }
    if (pair.src.empty() || pair.tgt.empty()) return;
    const auto id = unit.attributes.find("tuid");
    const std::string seal = id == unit.attributes.end() ? "" : id->second;
    if (seal.starts_with(settings_) && seal.ends_with(seal_of(pair.tgt))) {
      by_model_[pair.src] = pair.tgt;
    } else if (!seal.ends_with(seal_of(pair.tgt)) && !seal.ends_with(seal_of(pair.src))) {
      by_people_[pair.src] = pair.tgt;
    }
  });
  return header["creationtool"] == kMemoryTool;
}

std::optional<Passage> TranslationMemory::recall(const Passage& passage,
                                                 const SentenceModel::Reading& reading) {
  if (!serves(reading) || !std::ranges::all_of(passage, &Fragment::is_text)) return std::nullopt;
  std::string text = text_of(passage);
  const auto found = by_people_.find(spaced_plainly(text));
  if (found == by_people_.end()) return std::nullopt;
  ++reused_;
  const TextRange words = trimmed(text, {0, text.size()});
  return Passage{
      {Fragment::Kind::verbatim, text.replace(words.begin, words.size(), found->second)}};
}

Ranked TranslationMemory::recall(const SentenceModel::Source& sentence) {
  const std::string source = spaced_plainly(sentence.text);
  for (const StringMap<std::string>* units : {&by_people_, &by_model_}) {
    if (const auto found = units->find(source);
        found != units->end() && serves(*sentence.reading)) {
      ++reused_;
      return {{found->second}};
    }
  }
  return {};
}

// The id tells the settings, and whether the target is still the model's.
std::string TranslationMemory::unit_of(const std::string& source, const std::string& target) const {
  const auto variant = [&](Side side, const std::string& text) {
    return fmt::format(R"(<tuv xml:lang="{}"><seg>{}</seg></tuv>)",
                       escape_attribute(Fragment::of_text(languages_[side])),
                       escape_text(Fragment::of_text(text)));
  };
  return fmt::format("<tu tuid=\"{}-{}\" creationid=\"{}\">\n  {}\n  {}\n</tu>\n", settings_,
                     seal_of(target), kMachine, variant(Side::src, source),
                     variant(Side::tgt, target));
}

// What has a notice from the model is left out, since the next run would not have that notice.
void TranslationMemory::add(const SentenceModel::Source& sentence, const ScoredText& translation) {
  static const Regex kUnsaveable(R"([\p{Cc}\x{FFFE}\x{FFFF}]|^ | $|  |^$)");
  ++translated_;
  const std::string source = spaced_plainly(sentence.text);
  if (!serves(*sentence.reading) || !translation.notices.empty() || kUnsaveable.occurs_in(source) ||
      kUnsaveable.occurs_in(translation.text))
    return;
  if (by_model_.emplace(source, translation.text).second)
    unsaved_ += unit_of(source, translation.text);
}

void TranslationMemory::save() {
  const bool exists = std::filesystem::exists(own_path_);
  if (exists && unsaved_.empty()) return;
  std::string text;
  if (exists) {
    for (TextSource source(own_path_); !source.ended();) source.read_some(text);
  }
  if (text.empty()) {
    text = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<tmx version="1.4">
<header creationtool="{}" creationtoolversion="1" segtype="sentence" o-tmf="tmx" adminlang="en" srclang="*all*" datatype="plaintext"/>
<body>
</body>
</tmx>
)",
                       kMemoryTool);
  }
  const std::size_t end = text.rfind("</body>");
  if (end == std::string::npos)
    throw InputError({own_path_}, "it has no </body> to add units before");
  write_file(own_path_, text.insert(end, std::exchange(unsaved_, {})));
}

std::string TranslationMemory::summary() const {
  return fmt::format("{} segments came from the translation memory, and {} were translated",
                     reused_, translated_);
}

}  // namespace onmt
