#include <fmt/format.h>

#include "onmt/base/log.h"
#include "onmt/document/formats/accelerators.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/po_entries.h"
#include "onmt/document/formats/tags.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

Passage with_verbatim(const Passage& passage, const Regex& span) {
  Passage result;
  for (Fragment rest : passage) {
    const std::string text = rest.text;
    std::size_t done = 0;
    for (const TextRange& found : span.find_all(rest.kind == Fragment::Kind::text ? text : "")) {
      result.push_back(Fragment::of_text(text.substr(done, found.begin - done)));
      result.push_back({Fragment::Kind::verbatim, std::string(found.of(text))});
      done = found.end;
    }
    rest.text.erase(0, done);
    result.push_back(std::move(rest));
  }
  return result;
}

// The placeholders that are filled in from left to right, by their last character.
std::string positional_spans(std::string_view text) {
  static const Regex kPositional(R"(%%(*SKIP)(*FAIL)|%[-+#0-9.*]*[hlLqjzt]*[a-zA-Z@]|\{\})");
  std::string kinds;
  for (const TextRange& span : kPositional.find_all(text)) kinds += text[span.end - 1];
  return kinds;
}

class PoReader {
 public:
  PoReader(Document& document, bool has_gtk_marks)
      : document_(document), line_end_(document.line_end()), has_gtk_marks_(has_gtk_marks) {}

  // A template leaves its language and its plural forms open, which msgfmt does not accept.
  void read_header(const PoEntry::Field& header, bool has_plurals) {
    static const Regex kFormCount(R"(nplurals\s*=\s*(\d{1,2})\b)");
    static const Regex kPluralLine(R"((?m)^Plural-Forms:.*\n?)");
    static const Regex kNoLanguage(R"((?m)^Language: *$)");
    static const Regex kLanguage(R"((?m)^Language: *(\S+))");
    std::string text = header.text;
    if (const auto named = kLanguage.find(text); !named.empty())
      document_.require_target_language(std::string(named[1].of(text)), header.range.begin);
    if (std::string language = document_.target_language(); !language.empty()) {
      std::ranges::replace(language, '-', '_');
      if (const auto line = kNoLanguage.find(text); !line.empty())
        text.replace(line[0].begin, line[0].size(), "Language: " + language);
    }
    if (const std::vector<TextRange> count = kFormCount.find(text); !count.empty()) {
      plural_forms_ = std::stoi(std::string(count[1].of(text)));
    } else if (has_plurals) {
      log::warning(
          "{}: it has no Plural-Forms, so English's two are used; msginit knows those of "
          "other languages",
          document_.location(header.range.begin).str());
      kPluralLine.replace_all(text, "");
      if (!text.empty() && !text.ends_with('\n')) text += '\n';
      text += "Plural-Forms: nplurals=2; plural=(n != 1);\n";
    }
    if (text != header.text)
      document_.edit(header.range, write_po_field("msgstr", text, line_end_));
  }

  // A translation that is there stays, even a fuzzy one.
  void read(const PoEntry& entry) {
    const std::span<const PoEntry::Field> old = entry.translations();
    if (!std::ranges::all_of(old, [](const auto& field) { return field.text.empty(); })) return;
    std::string flags;
    for (const TextRange& line : entry.flag_lines) flags += line.of(document_.text());
    const Message singular = message(*entry.find("msgid"), flags);
    std::vector<std::pair<std::string, Message>> forms;
    if (const PoEntry::Field* field = entry.find("msgid_plural")) {
      const Message plural = message(*field, flags);
      const int count = plural_forms_ > 0 ? plural_forms_ : static_cast<int>(old.size());
      for (int form = 0; form < count; ++form)
        forms.emplace_back(fmt::format("msgstr[{}]", form),
                           form == 0 && count > 1 ? singular : plural);
    } else {
      forms.emplace_back("msgstr", singular);
    }
    document_.edit({old.front().range.begin, old.back().range.end},
                   [forms, line_end = line_end_](const Document::Writer& writer) {
                     Tokens fields;
                     for (const auto& [keyword, text_of] : forms)
                       fields.push_back(write_po_field(keyword, text_of(writer), line_end));
                     return join(fields, line_end);
                   });

    if (entry.flag_lines.empty()) {
      document_.edit({entry.flags_offset, entry.flags_offset}, "#, fuzzy" + line_end_);
    } else if (flags.find("fuzzy") == std::string::npos) {
      const std::size_t begin = entry.flag_lines.front().begin;
      document_.edit({begin, begin + 2}, "#, fuzzy,");
    }
  }

 private:
  using Message = std::function<std::string(const Document::Writer&)>;

  Message message(const PoEntry::Field& field, const std::string& flags) {
    static const Regex kPrintf(R"([, ](?:c|objc|python|php|perl|javascript|java-printf)-format)");
    static const Regex kBraces(R"([, ](?:python-brace|csharp|c\+\+|rust)-format)");
    const Location at = document_.location(field.range.begin);
    Passage fragments = split_at_tags(field.text, {0, field.text.size()}, markup_tag());
    // These would be ordinary text in a message of another kind.
    static const Regex kSpaceFlag(R"(%%(*SKIP)(*FAIL)|% [-+#0]*\d*(?:\.\d+)?l*[a-zA-Z])");
    static const Regex kShellVariable(R"(\$[A-Za-z_]\w*)");
    if (kPrintf.occurs_in(flags)) fragments = with_verbatim(fragments, kSpaceFlag);
    if (flags.find(" sh-format") != std::string::npos)
      fragments = with_verbatim(fragments, kShellVariable);
    const auto accelerator = Accelerator::take_from(fragments, has_gtk_marks_);
    const std::size_t passage = document_.add(std::move(fragments), field.range.begin);
    // A format string would take these for placeholders, unless they are doubled.
    const std::string doubled =
        std::string(kPrintf.occurs_in(flags) ? "%" : "") + (kBraces.occurs_in(flags) ? "{}" : "");
    return [=, source = field.text](const Document::Writer& writer) {
      if (writer.is_unchanged(passage)) return source;
      std::string text;
      const Passage& translation = writer.translation(passage);
      for (const Fragment& fragment :
           accelerator ? accelerator->put_into(translation) : translation) {
        if (!fragment.is_text()) text += fragment.markup.of(source);
        for (const char c : fragment.text) {
          const bool is_stray =
              fragment.kind == Fragment::Kind::text && doubled.find(c) != std::string::npos;
          text.append(is_stray ? 2 : 1, c);
        }
      }
      if (doubled.empty() || positional_spans(text) == positional_spans(source)) return text;
      log::warning("{}: its translation would move a placeholder in a tag, so the source is copied",
                   at.str());
      return source;
    };
  }

  Document& document_;
  std::string line_end_;
  bool has_gtk_marks_;
  int plural_forms_ = 0;  // 0 if the header does not say.
};

}  // namespace

void read_po(Document& document) {
  static const Regex kCharset(R"((?m)^\s*(?:msgstr\s*)?"Content-Type:[^"]*charset=([\w.:-]+))");
  document.decode(&kCharset);
  document.drop_byte_order_mark();  // gettext refuses one.
  const std::vector<PoEntry> entries = parse_po(document);
  const bool has_plurals = std::ranges::any_of(
      entries, [](const PoEntry& entry) { return entry.find("msgid_plural") != nullptr; });
  Tokens messages;
  for (const PoEntry& entry : entries) messages.push_back(entry.find("msgid")->text);
  PoReader reader(document, Accelerator::are_underscores(messages));
  for (const PoEntry& entry : entries) {
    if (!entry.find("msgid")->text.empty()) {
      reader.read(entry);
    } else if (entry.fields.size() == 2) {
      reader.read_header(entry.fields.back(), has_plurals);
    }
  }
}

}  // namespace onmt
