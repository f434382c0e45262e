#include "onmt/document/placement.h"

#include <unicode/uchar.h>

#include <numeric>

#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

constexpr float kHalf = 0.5F;

// The atoms of the sentences that touch this stretch of the source. No others can belong to it.
AtomRun atoms_near(std::span<const Atom> atoms, const TextRange& source) {
  const auto count = [&](auto is_earlier) -> std::size_t {
    return std::ranges::partition_point(atoms, is_earlier) - atoms.begin();
  };
  return {count([&](const Atom& atom) { return atom.sentence.end <= source.begin; }),
          count([&](const Atom& atom) { return atom.sentence.begin < source.end; })};
}

// A long word counts for more than a comma.
float bulk(const Atom& atom) {
  return atom.links.empty() ? 0 : std::max(1.0F, static_cast<float>(atom.fragment.text.size()));
}

bool ends_in_space(std::string_view text) { return u_isUWhiteSpace(last_character(text)); }
bool ends_in_punctuation(std::string_view text) { return u_ispunct(last_character(trimmed(text))); }

// Where each of the marks goes among its parent's atoms.
std::vector<AtomRun> runs_of(std::span<const Mark> marks, std::span<const Atom> atoms,
                             std::string_view source) {
  constexpr std::size_t kNone = -1;
  std::vector<AtomRun> runs(marks.size());
  std::vector<std::size_t> owners(atoms.size(), kNone);

  // Short elements choose first, since a long one loses little by a word.
  std::vector<std::size_t> order(marks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return marks[index].range.size(); });
  for (const std::size_t index : order) {
    if (marks[index].range.empty()) continue;
    const AtomRun run = runs[index] = best_run(
        atoms, marks[index].range, [&](std::size_t atom) { return owners[atom] == kNone; });
    std::ranges::fill(std::span(owners).subspan(run.begin, run.end - run.begin), index);
  }

  // Points, and elements that have no word, go between the others.
  std::size_t previous = 0;
  for (std::size_t index = 0; index < marks.size(); ++index) {
    if (runs[index].begin != runs[index].end) continue;
    std::size_t place = best_boundary(atoms, source, marks[index].range.begin);
    if (const std::size_t owner = place < atoms.size() ? owners[place] : kNone;
        owner != kNone && runs[owner].begin < place) {
      place = index < owner ? runs[owner].begin : runs[owner].end;
    }
    previous = std::max(previous, place);
    runs[index] = {previous, previous};
  }
  return runs;
}

void write_marks(std::span<const Mark> marks, std::span<const Atom> atoms, std::string_view source,
                 Passage& passage) {
  const std::vector<AtomRun> runs = runs_of(marks, atoms, source);
  std::vector<std::size_t> order(marks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t index) { return std::pair(runs[index].begin, runs[index].end); });
  std::size_t done = 0;
  const auto write_up_to = [&](std::size_t end) {
    for (; done < end; ++done) {
      const Fragment& fragment = atoms[done].fragment;
      if (fragment.kind == Fragment::Kind::text && !passage.empty() &&
          passage.back().kind == fragment.kind) {
        passage.back().text += fragment.text;
      } else {
        passage.push_back(fragment);
      }
    }
  };
  for (const std::size_t index : order) {
    write_up_to(runs[index].begin);
    passage.push_back(marks[index].first);
    if (!marks[index].last) continue;
    write_marks(marks[index].children, atoms.subspan(done, runs[index].end - done), source,
                passage);
    passage.push_back(*marks[index].last);
    done = runs[index].end;
  }
  write_up_to(atoms.size());
}

}  // namespace

float Atom::share_of(const TextRange& source) const {
  float share = 0;
  for (const Link& link : links) {
    if (const std::size_t common = link.source.overlap(source))
      share += link.weight * static_cast<float>(common) / static_cast<float>(link.source.size());
  }
  return share;
}

// Kadane's algorithm, where an atom gains by how much more than half of it belongs to the stretch.
// If none gains, the one that belongs to it most is the run.
AtomRun best_run(std::span<const Atom> atoms, const TextRange& source,
                 const std::function<bool(std::size_t)>& is_free) {
  const AtomRun near = atoms_near(atoms, source);
  AtomRun best;
  AtomRun likeliest;
  float best_gain = 0;
  float largest_share = 0;
  float gain = 0;
  for (std::size_t index = near.begin, start = index; index < near.end; ++index) {
    if (!is_free(index)) {
      gain = 0;
      continue;
    }
    if (gain <= 0) std::tie(start, gain) = std::pair(index, 0.0F);
    const float share = atoms[index].share_of(source);
    gain += (share - kHalf) * bulk(atoms[index]);
    if (gain > best_gain) std::tie(best, best_gain) = std::pair(AtomRun{start, index + 1}, gain);
    if (share > largest_share)
      std::tie(likeliest, largest_share) = std::pair(AtomRun{index, index + 1}, share);
  }
  return best_gain > 0 ? best : likeliest;
}

// The boundary that the fewest links cross. It should also look like the source's: after a space
// or punctuation if that was.
std::size_t best_boundary(std::span<const Atom> atoms, std::string_view source, std::size_t place) {
  constexpr float kAtSpace = 8;  // These are in bytes of words that end up on the wrong side.
  constexpr float kAtPunctuation = 8;
  constexpr float kSameSideOfSpace = 0.25F;
  const AtomRun near = atoms_near(atoms, {place, place});
  if (near.begin >= near.end) return near.begin;
  const TextRange earlier{atoms[near.begin].sentence.begin, place};
  const bool follows_space = ends_in_space(earlier.of(source));
  const bool is_at_space = follows_space || is_ascii_space(source[place]);
  const bool follows_punctuation = ends_in_punctuation(earlier.of(source));

  std::size_t best = near.begin;
  float lowest = 0;
  float crossing = 0;  // Less that of the first boundary.
  bool is_after_punctuation = false;
  for (std::size_t next = near.begin + 1; next <= near.end; ++next) {
    const Atom& last = atoms[next - 1];
    crossing += (1 - 2 * last.share_of(earlier)) * bulk(last);
    if (!last.links.empty()) is_after_punctuation = ends_in_punctuation(last.fragment.text);
    float cost = crossing;
    if (next < near.end) {
      if (is_at_space && (last.links.empty() || atoms[next].links.empty())) cost -= kAtSpace;
      if (follows_punctuation && is_after_punctuation) cost -= kAtPunctuation;
      if (follows_space == last.links.empty()) cost -= kSameSideOfSpace;
    }
    if (cost < lowest) std::tie(best, lowest) = std::pair(next, cost);
  }
  return best;
}

Passage place_marks(const PlainText& source, std::span<const Atom> atoms) {
  Passage passage;
  write_marks(source.marks, atoms, source.text, passage);
  return passage;
}

}  // namespace onmt
