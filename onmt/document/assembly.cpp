#include "onmt/document/assembly.h"

#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// Copies the white space around sentences, split wherever a mark was.
void copy_gap(const PlainText& source, TextRange gap, std::vector<Atom>& atoms) {
  while (!gap.empty()) {
    const auto next = std::ranges::upper_bound(source.boundaries, gap.begin);
    const TextRange part{gap.begin,
                         next == source.boundaries.end() ? gap.end : std::min(*next, gap.end)};
    atoms.push_back({Fragment::of_text(std::string(part.of(source.text))), {{part}}, part});
    gap.begin = part.end;
  }
}

// Between two sentences, the target's script decides on a space. Line breaks and the like stay.
void join_sentences(const PlainText& source, const Sentence& before, const Sentence& after,
                    std::size_t rank, std::vector<Atom>& atoms) {
  const TextRange gap{before.range.end, after.range.begin};
  const auto ends_unspaced = [](std::string_view text) {
    return is_written_without_spaces(last_character(text));
  };
  const bool was_spaced = !ends_unspaced(before.request.text);
  const bool is_spaced = !ends_unspaced(before.translation(rank).text);
  if (was_spaced && !is_spaced && gap.size() <= 2 &&
      gap.of(source.text).find_first_not_of(' ') == std::string_view::npos)
    return;
  const bool was_changed = before.translation(rank).text != before.request.text;
  if (gap.empty() && !was_spaced && is_spaced && was_changed &&
      !std::ranges::binary_search(source.separators, gap.begin)) {
    atoms.push_back({Fragment::of_text(" "), {}, gap});
  }
  copy_gap(source, gap, atoms);
}

}  // namespace

Passage assemble(const PlainText& source, std::span<const Sentence> sentences,
                 std::span<std::vector<Atom>> finished, std::size_t rank) {
  std::vector<Atom> atoms;
  const std::size_t size = source.text.size();
  copy_gap(source, {0, sentences.empty() ? size : sentences.front().range.begin}, atoms);
  for (std::size_t index = 0; index < sentences.size(); ++index) {
    if (index > 0) join_sentences(source, sentences[index - 1], sentences[index], rank, atoms);
    std::ranges::move(finished[index], std::back_inserter(atoms));
  }
  copy_gap(source, {sentences.empty() ? size : sentences.back().range.end, size}, atoms);
  return place_marks(source, atoms);
}

}  // namespace onmt
