#include <fmt/format.h>

#include <map>

#include "onmt/document/formats/accelerators.h"
#include "onmt/document/formats/format_strings.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/plural_forms.h"
#include "onmt/document/formats/po_entries.h"
#include "onmt/document/formats/tags.h"
#include "onmt/document/formats/wrapping.h"

namespace onmt {
namespace {

class PoReader {
 public:
  PoReader(Document& document, std::span<const PoEntry> entries)
      : document_(document), line_end_(document.line_end()) {
    Tokens messages;
    for (const PoEntry& entry : entries) {
      messages.push_back(entry.find("msgid")->text);
      has_plurals_ |= entry.find("msgid_plural") != nullptr;
      is_template_ &= messages.back().empty() || entry.translations().front().text.empty();
    }
    has_gtk_marks_ = Accelerator::are_underscores(messages);
  }

  // A template leaves its language and its plural forms open, which msgfmt does not accept.
  void read_header(const PoEntry::Field& header) {
    static const Regex kPluralLine(R"((?m)^Plural-Forms:(.*)\n?)");
    static const Regex kHasCount(R"(nplurals\s*=\s*\d)");
    static const Regex kNoLanguage(R"((?m)^Language: *$)");
    static const Regex kLanguage(R"((?m)^Language: *(\S+))");
    std::string text = header.text;
    if (const auto named = kLanguage.find(text);
        !named.empty() && is_template_ &&
        document_.is_source_language(std::string(named[1].of(text)))) {
      text.erase(named[1].begin, named[1].size());
      kPluralLine.replace_all(text, "");
    }
    std::string language = document_.target_language();
    std::ranges::replace(language, '-', '_');
    if (const auto named = kLanguage.find(text); !named.empty()) {
      language = named[1].of(text);
      document_.require_target_language(language, header.range.begin);
    } else if (const auto line = kNoLanguage.find(text); !line.empty() && !language.empty()) {
      text.replace(line[0].begin, line[0].size(), "Language: " + language);
    }
    const Location at = document_.location(header.range.begin);
    const auto rule = kPluralLine.find(text);
    if (has_plurals_ && !rule.empty() && kHasCount.occurs_in(rule[1].of(text))) {
      plural_forms_.emplace(std::string(rule[1].of(text)), at);
    } else if (has_plurals_) {
      plural_forms_ = PluralForms::of_language(language.substr(0, language.find_first_of(".@")));
      if (!plural_forms_) {
        throw InputError(
            at, language.empty()
                    ? "it has plurals, but no Plural-Forms; give -tgt_lang"
                    : fmt::format("it needs the Plural-Forms of '{0}'; msginit -l {0} adds them",
                                  language));
      }
      kPluralLine.replace_all(text, "");
      if (!text.empty() && !text.ends_with('\n')) text += '\n';
      text += "Plural-Forms: " + plural_forms_->rule() + "\n";
    }
    if (text != header.text)
      document_.edit(header.range, write_po_field("msgstr", text, line_end_));
  }

  // A translation that is there stays, even a fuzzy one, unless it was made for another text.
  // Returns whether the entry is filled in.
  bool read(const PoEntry& entry) {
    const std::span<const PoEntry::Field> old = entry.translations();
    std::string flags;
    for (const TextRange& line : entry.flag_lines) flags.append(line.of(document_.text())) += ' ';
    const bool is_fuzzy = flags.find("fuzzy") != std::string::npos;
    const bool is_stale =
        is_fuzzy && entry.previous_msgid && *entry.previous_msgid != entry.find("msgid")->text;
    if (!is_stale &&
        std::ranges::none_of(old, [](const auto& field) { return field.text.empty(); }))
      return false;
    write_translations(entry, FormatSyntax::of_flags(flags), is_stale);

    std::string comments = "# Translated by machine." + line_end_;
    if (is_stale) {
      comments += "# The fuzzy match was:" + line_end_ + "# " +
                  write_po_field("msgid", *entry.previous_msgid, line_end_ + "# ") + line_end_;
      for (const PoEntry::Field& field : old)
        comments += "# " + write_po_field(field.keyword, field.text, line_end_ + "# ") + line_end_;
    }
    document_.edit({entry.begin, entry.begin}, comments);
    if (is_stale) document_.edit(entry.previous_lines, "");
    const auto usual = std::ranges::find_if(entry.flag_lines, [&](const TextRange& line) {
      return line.of(document_.text()).starts_with("#,");
    });
    if (is_fuzzy) return true;
    usual == entry.flag_lines.end()
        ? document_.edit({entry.flags_offset, entry.flags_offset}, "#, fuzzy" + line_end_)
        : document_.edit({usual->begin, usual->begin + 2}, "#, fuzzy,");
    return true;
  }

 private:
  using Message = Document::Content;

  void write_translations(const PoEntry& entry, const FormatSyntax* syntax, bool replaces) {
    const std::span<const PoEntry::Field> old = entry.translations();
    const bool has_plural = entry.find("msgid_plural") != nullptr;
    std::map<const PoEntry::Field*, Message> made;
    std::vector<std::pair<std::string, Message>> forms;
    const int count =
        std::max<int>(has_plural && plural_forms_ ? plural_forms_->count() : old.size(), 1);
    for (int form = 0; form < count; ++form) {
      const std::string keyword = has_plural ? fmt::format("msgstr[{}]", form) : "msgstr";
      if (const auto* kept = entry.find(keyword); kept && !kept->text.empty() && !replaces) {
        forms.emplace_back(keyword, [text = kept->text](const Document::Writer&) { return text; });
        continue;
      }
      const PoEntry::Field* source =
          entry.find(has_plural && !is_singular(form, entry, syntax) ? "msgid_plural" : "msgid");
      if (!made.contains(source)) made[source] = message(*source, syntax);
      forms.emplace_back(keyword, made[source]);
    }
    document_.edit({old.front().range.begin, old.back().range.end},
                   [forms, line_end = line_end_](const Document::Writer& writer) {
                     Tokens fields;
                     for (const auto& [keyword, text_of] : forms)
                       fields.push_back(write_po_field(keyword, text_of(writer), line_end));
                     return join(fields, line_end);
                   });
  }

  // Russian's first form serves 21 too, so "One file" will not do for it, though "%d file" will.
  bool is_singular(int form, const PoEntry& entry, const FormatSyntax* syntax) const {
    if (!plural_forms_) return form == 0;
    if (plural_forms_->serves_one_alone(form)) return true;
    const auto count_spans = [&](const char* keyword) {
      const Regex* own = syntax != nullptr ? &syntax->directive : nullptr;
      return document_.treatment.protection->find(entry.find(keyword)->text, nullptr, own).size();
    };
    return plural_forms_->form_of(1) == form && plural_forms_->form_of(2) != form &&
           count_spans("msgid") > 0 && count_spans("msgid") == count_spans("msgid_plural");
  }

  Message message(const PoEntry::Field& field, const FormatSyntax* syntax) {
    // Java doubles an apostrophe. The model reads a curly one, which quotes nothing away.
    const bool has_doubled =
        syntax != nullptr && syntax->doubled == "'" && field.text.find("''") != std::string::npos;
    Passage fragments = split_at_tags(field.text, {0, field.text.size()}, markup_tag());
    for (Fragment& fragment : fragments) {
      if (has_doubled) replace_all(fragment.text, "''", "’");
    }
    fragments = unwrapped(fragments);
    const auto accelerator = Accelerator::take_from(fragments, has_gtk_marks_);
    const std::size_t passage = document_.add(std::move(fragments), field.range.begin,
                                              syntax != nullptr ? &syntax->directive : nullptr);
    return [=, source = field.text](const Document::Writer& writer) {
      if (writer.is_unchanged(passage)) return source;
      std::string text;
      const Passage translation = rewrapped(writer.translation(passage));
      for (const Fragment& fragment :
           accelerator ? accelerator->put_into(translation) : translation) {
        if (!fragment.is_text()) text += fragment.markup.of(source);
        const bool is_the_models = syntax != nullptr && fragment.kind == Fragment::Kind::text;
        text += is_the_models ? syntax->escaped(fragment.text) : fragment.text;
      }
      if (has_doubled) replace_all(text, "’", "''");
      if (syntax == nullptr || syntax->has_same_directives(source, text)) return text;
      writer.add_notice(passage, Notice::Kind::unchanged,
                        "the translation would break this format string, so the source is copied");
      return source;
    };
  }

  Document& document_;
  std::string line_end_;
  bool is_template_ = true;
  bool has_plurals_ = false;
  bool has_gtk_marks_ = false;
  std::optional<PluralForms> plural_forms_;  // Nothing if the file has no header.
};

CatalogueEntry catalogue_entry(const PoEntry& entry) {
  Tokens key;
  for (const char* keyword : {"msgctxt", "msgid"}) {
    if (const PoEntry::Field* field = entry.find(keyword)) key.push_back(field->text);
  }
  const auto is_filled = [](const PoEntry::Field& field) { return !field.text.empty(); };
  return {.key = join(key, "\x04"),
          .range = {entry.begin, entry.fields.back().range.end},
          .is_empty = std::ranges::none_of(entry.translations(), is_filled)};
}

std::string revived_entry(std::string bytes) {
  static const Regex kPrevious(R"((?m)^#~\|)");
  static const Regex kMark("(?m)^#~ ?");
  kPrevious.replace_all(bytes, "#|");
  kMark.replace_all(bytes, "");
  return bytes;
}

// As msgmerge keeps an entry that the template no longer has.
std::string obsolete_entry(std::string bytes) {
  static const Regex kPrevious(R"((?m)^#\|)");
  static const Regex kField(R"((?m)^([^#\r\n]))");
  kPrevious.replace_all(bytes, "#~|");
  kField.replace_all(bytes, "#~ $1");
  return bytes;
}

std::vector<CatalogueEntry> po_catalogue_entries(const Document& document) {
  static const Regex kObsolete(
      R"((?m)^(?:#[^~].*\n)*+(?:#~.*\n(?=#~))*+#~[^\r\n]*+|^#.*(?:\n#[^~].*)*+(*SKIP)(*FAIL))");
  std::vector<CatalogueEntry> entries;
  for (const PoEntry& entry : parse_po(document)) entries.push_back(catalogue_entry(entry));
  for (const TextRange& lines : kObsolete.find_all(document.text())) {
    const Document revived(document.location(lines.begin),
                           revived_entry(std::string(lines.of(document.text()))));
    const std::vector<PoEntry> within = parse_po(revived);
    entries.push_back(
        {.key = within.size() == 1 ? catalogue_entry(within.front()).key : revived.text(),
         .range = lines,
         .is_retired = true});
  }
  return entries;
}

}  // namespace

const Catalogue kPoCatalogue{
    .entries = po_catalogue_entries, .retired = obsolete_entry, .revived = revived_entry};

void read_po(Document& document) {
  static const Regex kCharset(R"((?m)^\s*(?:msgstr\s*)?"Content-Type:[^"]*charset=([\w.:-]+))");
  document.decode(&kCharset);
  document.drop_byte_order_mark();  // gettext refuses one.
  const std::vector<PoEntry> entries = parse_po(document);
  PoReader reader(document, entries);
  int messages = 0;
  int filled = 0;
  for (const PoEntry& entry : entries) {
    if (!entry.find("msgid")->text.empty()) {
      ++messages;
      filled += reader.read(entry) ? 1 : 0;
    } else if (entry.fields.size() == 2) {
      reader.read_header(entry.fields.back());
    }
  }
  document.summary =
      fmt::format("filled {} of {} entries, and marked them fuzzy", filled, messages);
}

}  // namespace onmt
