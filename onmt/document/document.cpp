#include "onmt/document/document.h"

#include <fmt/format.h>

#include "onmt/base/encoding.h"
#include "onmt/base/utf8.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

constexpr std::string_view kByteOrderMark = "\uFEFF";

}  // namespace

Document::Document(Location start, std::string bytes, std::string encoding)
    : start_(std::move(start)), text_(std::move(bytes)), encoding_(std::move(encoding)) {
  if (text_.size() > kMaxDocumentBytes) {
    throw InputError(start_,
                     fmt::format("a document may have at most {} MiB", kMaxDocumentBytes >> 20));
  }
}

std::string not_in_encoding(const std::string& encoding) {
  return encoding.empty()
             ? "invalid UTF-8; save the text as UTF-8, or name its encoding, as in -src_encoding "
               "windows-1252"
             : fmt::format("the text is not in {}, which src_encoding names", encoding);
}

bool Document::is_source_language(const std::string& named) const {
  return !target_language().empty() && is_same_language(named, treatment.reading.languages.src) &&
         !is_same_language(named, target_language());
}

void Document::require_target_language(std::string named, std::size_t offset) const {
  named = named.substr(0, named.find('.'));  // As in de_DE.UTF-8.
  replace_all(named, "@latin", "-Latn");
  if (target_language().empty() || !is_language(named) ||
      is_same_language(named, target_language()))
    return;
  throw InputError(location(offset),
                   fmt::format("its language is '{}', but the translation would be into '{}'",
                               named, target_language()));
}

bool Document::decode(const Regex* declaration) {
  if (const ByteOrderMark mark = byte_order_mark(text_); mark.encoding != "UTF-8")
    text_ = decoded(text_, mark.encoding).value_or(text_);
  has_mark_ = text_.starts_with(kByteOrderMark);
  if (has_mark_) text_.erase(0, kByteOrderMark.size());
  const auto find_label = [&] {
    const std::vector<TextRange> groups =
        declaration ? declaration->find(text_) : std::vector<TextRange>();
    return groups.empty() ? TextRange() : groups[1];
  };
  // Text that is valid UTF-8 is in no other encoding, whatever it says.
  for (const std::string& name : {std::string(find_label().of(text_)), encoding_}) {
    if (name.empty() || is_valid_utf8(text_)) continue;
    if (std::optional<std::string> utf8 = decoded(text_, name)) text_ = *std::move(utf8);
  }
  if (!is_valid_utf8(text_)) {
    const std::size_t fault = std::ranges::mismatch(text_, repair_utf8(text_)).in1 - text_.begin();
    throw InputError(location(fault), not_in_encoding(encoding_));
  }
  if (const std::size_t nul = text_.find('\0'); nul != std::string::npos)
    throw InputError(location(nul), "a NUL character; is this a text file?");
  const TextRange label = find_label();
  if (!label.empty() && case_folded(label.of(text_)) != "utf-8")
    text_.replace(label.begin, label.size(), "UTF-8");
  return has_mark_ || !label.empty();
}

void Document::mend_line_ends() {
  replace_all(text_, "\r\r\n", "\r\n");
  line_ends_.clear();
}

std::string_view Document::line_end() const {
  const std::size_t end = text_.find_first_of("\r\n");
  if (end == std::string::npos || text_[end] == '\n') return "\n";
  return text_[end + 1] == '\n' ? "\r\n" : "\r";
}

std::vector<TextRange> Document::lines() const {
  std::vector<TextRange> lines;
  for (std::size_t begin = 0; begin < text_.size();) {
    const std::size_t end = std::min(text_.find_first_of("\r\n", begin), text_.size());
    lines.push_back({begin, end});
    begin = end + (text_.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

Location Document::location(std::size_t offset) const {
  if (line_ends_.empty()) {
    for (const TextRange& line : lines()) line_ends_.push_back(line.end);
  }
  const auto earlier = std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin();
  return {start_.file, std::max<std::int64_t>(start_.line, 1) + earlier};
}

std::size_t Document::add(Passage passage, std::size_t offset, const Regex* placeholders) {
  passages_.push_back({std::move(passage), location(offset), placeholders, offset});
  return passages_.size() - 1;
}

void Document::edit(TextRange range, Rewrite rewrite) {
  edits_.emplace_back(range, std::move(rewrite));
}

void Document::edit(TextRange range, std::string replacement) {
  edit(range, [replacement = std::move(replacement)](const Writer&) { return replacement; });
}

Document::Content Document::embed(Document part) {
  const std::size_t first = passages_.size();
  passages_.insert(passages_.end(), part.passages_.begin(), part.passages_.end());
  return [first, own = std::make_shared<const Document>(std::move(part))](const Writer& writer) {
    return writer.write(*own, first);
  };
}

void Document::number_passages() {
  std::int64_t number = 0;
  for (SourcePassage& passage : passages_) passage.at = {start_.file, ++number};
}

void Document::overrule(std::vector<std::pair<TextRange, std::string>> replacements) {
  const auto is_overruled = [&](TextRange range) {
    const auto next = std::ranges::upper_bound(replacements, range.begin, {},
                                               [](const auto& each) { return each.first.begin; });
    return next != replacements.begin() && range.end <= next[-1].first.end;
  };
  std::erase_if(edits_, [&](const auto& edit) { return is_overruled(edit.first); });
  for (SourcePassage& passage : passages_) {
    if (is_overruled({passage.offset, passage.offset + 1})) passage.fragments.clear();
  }
  for (auto& [range, bytes] : replacements) edit(range, std::move(bytes));
}

std::string Document::write(std::span<const Passage* const> translations, Notices& notices) const {
  return std::string(has_mark_ ? kByteOrderMark : "") +
         Writer(*this, translations, notices).copy({0, text_.size()});
}

Document::Writer::Writer(const Document& document, std::span<const Passage* const> translations,
                         Notices& notices)
    : document_(document), translations_(translations), notices_(notices) {
  for (const auto& edit : document.edits_) edits_.push_back(&edit);
  std::ranges::stable_sort(edits_, {}, [](const auto* edit) {
    return std::tuple(edit->first.begin, !edit->first.empty(), ~edit->first.end);
  });
}

bool Document::Writer::is_unchanged(std::size_t passage) const {
  return translation(passage) == source(passage);
}

void Document::Writer::add_notice(std::size_t passage, Notice::Kind kind,
                                  std::string message) const {
  Notice notice{kind, std::move(message), document_.passages_[passage].at.line};
  if (notices_.empty() || notices_.back() != notice) notices_.push_back(std::move(notice));
}

std::string Document::Writer::copy(TextRange range) const {
  std::string bytes;
  auto next = std::ranges::lower_bound(edits_, range.begin, {},
                                       [](const auto* edit) { return edit->first.begin; });
  for (; next != edits_.end() && (*next)->first.begin <= range.end; ++next) {
    const auto& [edited, rewrite] = **next;
    if (edited.begin < range.begin || edited.end > range.end) continue;
    const std::optional<std::string> replacement = rewrite(*this);
    if (!replacement) continue;
    bytes.append(TextRange{range.begin, edited.begin}.of(document_.text_)).append(*replacement);
    range.begin = edited.end;
  }
  return bytes.append(range.of(document_.text_));
}

std::string Document::Writer::write(std::span<const Fragment> fragments,
                                    const Escape& escape) const {
  std::string bytes;
  for (const Fragment& fragment : fragments)
    bytes += fragment.markup.empty() ? escape(fragment) : copy(fragment.markup);
  return bytes;
}

}  // namespace onmt
