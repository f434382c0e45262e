#include "onmt/document/target_catalogue.h"

#include <fmt/format.h>
#include <filesystem>
#include <ranges>
#include "onmt/base/atomic_file.h"
#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/formats/checksum.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

using EntryIndex = StringMap<const CatalogueEntry*>;

EntryIndex index_of(std::span<const CatalogueEntry> entries) {
  EntryIndex index;
  for (const CatalogueEntry& entry : entries) index.emplace(entry.key, &entry);
  return index;
}

// Git may change the line ends.
std::string fingerprint_of(const CatalogueEntry& entry, const Document& document) {
  std::string bytes = entry.key + '\0' + std::string(entry.range.of(document.text()));
  std::erase(bytes, '\r');
  Checksum checksum;
  checksum.add(bytes);
  return checksum.hex();
}

// The white space before the entry, or a blank line if it starts the file.
std::string layout_of(const CatalogueEntry& entry, const Document& document) {
  if (entry.range.begin == 0) return fmt::format("{0}{0}", document.line_end());
  const std::string_view before = std::string_view(document.text()).substr(0, entry.range.begin);
  return std::string(before.substr(before.find_last_not_of(" \t\r\n") + 1));
}

}  // namespace

TargetCatalogue::TargetCatalogue(std::string output, std::string_view format, Document& source)
    : output_(std::move(output)), treatment_(source.treatment) {
  const FileFormat* own = format_named(format);
  const std::string extension = case_folded(std::filesystem::path(output_).extension().string());
  if (own == nullptr || own->catalogue == nullptr ||
      std::ranges::count(own->extensions, extension) == 0 || std::filesystem::is_other(output_))
    return;
  format_ = own;
  if (std::filesystem::is_regular_file(output_)) take_over(source);
  const char* overlays = own->catalogue->overlays;
  if (overlays == nullptr ||
      !Regex(overlays).occurs_in(std::filesystem::absolute(output_).string()))
    return;
  for (const CatalogueEntry& entry : own->catalogue->entries(source)) {
    if (entry.is_for_all_languages && !kept_.contains(entry.key))
      source.edit({entry.range.begin - layout_of(entry, source).size(), entry.range.end}, "");
  }
}

void TargetCatalogue::take_over(Document& source) {
  TextSource file(output_);
  std::string bytes = read_document(file, format_->name);
  if (is_blank(bytes)) return;
  try {
    keep_entries(read(std::move(bytes)), source);
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "{}. Its entries cannot be kept, so mend or remove this earlier output", error.what()));
  }
}

Document TargetCatalogue::read(std::string bytes) const {
  Document document({output_}, std::move(bytes));
  document.treatment = treatment_;
  format_->read(document);
  return document;
}

std::string TargetCatalogue::record_path() const {
  std::filesystem::path path(output_);
  return path.replace_filename("." + path.filename().string() + ".machine");
}

// With the groups that hold them.
std::vector<CatalogueEntry> TargetCatalogue::peoples_entries(
    const Document& earlier, const Document& source, std::span<const CatalogueEntry> wanted) const {
  const bool has_record = std::filesystem::exists(record_path());
  const Tokens recorded =
      has_record ? split_words(read_text_file(record_path(), kMaxDocumentBytes)) : Tokens();
  const StringSet ours(recorded.begin(), recorded.end());
  StringSet originals;
  for (const CatalogueEntry& entry : wanted) {
    if (!entry.is_group) originals.insert(fingerprint_of(entry, source));
  }
  std::vector<CatalogueEntry> entries = format_->catalogue->entries(earlier);
  const auto is_among = [&](const StringSet& fingerprints) {
    return [&](const CatalogueEntry& entry) {
      return !entry.is_group && fingerprints.contains(fingerprint_of(entry, earlier));
    };
  };
  // A translator may leave "OK" as it is. But a file that is mostly the source was begun as a copy.
  if (!has_record && 2 * std::ranges::count_if(entries, is_among(originals)) >
                         std::ranges::count(entries, false, &CatalogueEntry::is_group))
    std::erase_if(entries, is_among(originals));
  std::erase_if(entries, is_among(ours));
  StringSet parents;
  for (CatalogueEntry& entry : std::views::reverse(entries)) {
    if (entry.is_group) entry.is_empty = !parents.contains(entry.key);
    if (!entry.is_empty) parents.insert(entry.parent);
  }
  std::erase_if(entries, [](const CatalogueEntry& entry) { return entry.is_empty; });
  return entries;
}

void TargetCatalogue::keep_entries(const Document& earlier, Document& source) {
  const Catalogue& catalogue = *format_->catalogue;
  const std::vector<CatalogueEntry> wanted = catalogue.entries(source);
  const EntryIndex by_key = index_of(wanted);
  EntryIndex last_by_parent;
  for (const CatalogueEntry& entry : wanted) last_by_parent[entry.parent] = &entry;
  const auto bytes_of = [&](const CatalogueEntry& entry, bool as_retired) {
    std::string bytes(entry.range.of(earlier.text()));
    const auto convert = as_retired ? catalogue.retired : catalogue.revived;
    return as_retired == entry.is_retired || convert == nullptr ? bytes : convert(std::move(bytes));
  };

  std::vector<std::pair<TextRange, std::string>> replacements;
  std::vector<std::pair<std::size_t, std::string>> additions;
  TextRange taken;  // A group that is kept whole.
  std::int64_t count = 0;
  for (const CatalogueEntry& entry : peoples_entries(earlier, source, wanted)) {
    const auto own = by_key.find(entry.key);
    if (!kept_.insert(entry.key).second) continue;
    count += entry.is_group || entry.is_retired ? 0 : 1;
    if (taken.overlap(entry.range) > 0 ||
        (own != by_key.end() && own->second->is_group && entry.is_group))
      continue;
    taken = entry.range;
    if (own != by_key.end()) {
      replacements.emplace_back(own->second->range, bytes_of(entry, own->second->is_retired));
    } else if (const auto last = last_by_parent.find(entry.parent); last != last_by_parent.end()) {
      additions.emplace_back(last->second->range.end,
                             fmt::format("{}{}{}", catalogue.separator,
                                         layout_of(*last->second, source), bytes_of(entry, true)));
    } else {
      throw InputError(earlier.location(entry.range.begin),
                       "the source has no entries to put this one beside");
    }
  }
  if (kept_.empty()) return;
  std::ranges::sort(replacements);
  source.overrule(std::move(replacements));
  for (auto& [place, bytes] : additions) source.edit({place, place}, std::move(bytes));
  if (catalogue.adopt != nullptr) catalogue.adopt(source, earlier);
  source.summary.clear();
  if (count > 0)
    log::info("{}: keeping what people have written there, in {} entries", output_, count);
}

void TargetCatalogue::write(const std::string& translation,
                            const std::function<void()>& commit) const {
  if (format_ == nullptr) return commit();
  const Document written = read(translation);
  std::string record;
  for (const CatalogueEntry& entry : format_->catalogue->entries(written)) {
    if (!entry.is_group && !entry.is_retired && !kept_.contains(entry.key))
      record += fingerprint_of(entry, written) + '\n';
  }
  commit();
  write_file(record_path(), record);
}

}  // namespace onmt
