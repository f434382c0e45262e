// Subtitles cut sentences wherever the screen or the time runs out. So lines are joined into
// passages, and the translation is shared out among the same lines.

#include <utility>

#include "onmt/document/formats/cues.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/tags.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

struct SubtitleLine {
  // What stays on this line whatever its words: a speaker's dash, and tags around all of it.
  TextRange before;
  TextRange after;
  std::size_t passage = 0;
  std::size_t share = 0;  // How many of the passage's lines come before it.
};

// Takes what frames the line off its fragments, and narrows the range to the rest.
void peel_frame(Passage& fragments, TextRange& range) {
  static const Regex kLeading(R"(^[\s♪♫]*(?:[-–—](?!\d)\s*)?)");
  static const Regex kTrailing(R"([\s♪♫]*$)");
  const auto encloses_all = [&] {
    int depth = 0;
    return std::ranges::find_if(fragments, [&](const Fragment& fragment) {
             depth += fragment.kind == Fragment::Kind::open    ? 1
                      : fragment.kind == Fragment::Kind::close ? -1
                                                               : 0;
             return depth == 0;
           }) == fragments.end() - 1;
  };
  for (TextRange before; !fragments.empty() && std::exchange(before, range) != range;) {
    if (fragments.front().kind == Fragment::Kind::open && encloses_all())
      fragments.front().kind = fragments.back().kind = Fragment::Kind::point;
    Fragment& first = fragments.front();
    const std::size_t lead = first.is_text() ? kLeading.find(first.text)[0].end : 0;
    first.text.erase(0, lead);
    range.begin += first.kind == Fragment::Kind::point ? first.markup.size() : lead;
    if (first.text.empty() && first.kind != Fragment::Kind::open)
      fragments.erase(fragments.begin());
    if (fragments.empty()) break;
    Fragment& last = fragments.back();
    const std::size_t tail = last.is_text() ? kTrailing.find(last.text)[0].size() : 0;
    last.text.resize(last.text.size() - tail);
    range.end -= last.kind == Fragment::Kind::point ? last.markup.size() : tail;
    if (last.text.empty() && last.kind != Fragment::Kind::close) fragments.pop_back();
  }
}

// The fragments between a passage's wraps.
std::span<const Fragment> share_of(const Passage& passage, std::size_t share) {
  const auto next_wrap = [&](auto from) {
    return std::ranges::find(from, passage.end(), Fragment::Kind::wrap, &Fragment::kind);
  };
  auto first = passage.begin();
  for (; share > 0; --share) first = next_wrap(first) + 1;
  return {first, next_wrap(first)};
}

// SubRip has no escapes, so what would be read as a timing or a tag is made harmless.
std::string escape_for_srt(const Fragment& fragment) {
  static const Regex kArrow("-+->");
  static const Regex kTagStart(R"(([<{])(?=[/\\A-Za-z]))");
  std::string text = fragment.text;
  if (fragment.kind == Fragment::Kind::verbatim) return text;
  kArrow.replace_all(text, "->");
  kTagStart.replace_all(text, "$1 ");
  return text;
}

// For each cue, whether it ends a passage. It goes on into the next only within a sentence that
// soon ends, or failing that a clause. Automatic captions have neither, so each stands alone.
std::vector<bool> passage_ends(std::span<const Cue> cues, std::string_view bytes) {
  constexpr double kLongestPause = 3;  // In seconds, within a sentence.
  struct Unit {
    Regex mark;
    Regex last_mark;
    std::size_t most_cues;
  };
  static const Unit kUnits[] = {
      {Regex(R"([.!?…](?!\w)|[。！？؟।])"), Regex(R"((?:[!?。！？؟।]|(?<!\.)\.)[\p{P}\s]*$)"), 5},
      {Regex(R"([.!?…,;:](?!\w)|[。！？؟।，、])"), Regex(R"([.!?…,;:。！？؟।，、][\p{P}\s]*$)"),
       3}};
  static const Regex kTag(R"(<[^<>]*>|\{[^{}]*\})");
  static const Regex kCapital(R"(^\W*\p{Lu})");
  std::vector<bool> ends(cues.size(), true);
  for (const auto& [mark, last_mark, most_cues] : kUnits) {
    std::size_t first = 0;  // The cue in which the unit starts.
    for (std::size_t index = 0; index < cues.size(); ++index) {
      std::string text;
      for (const TextRange& line : cues[index].lines) text.append(line.of(bytes)) += ' ';
      kTag.replace_all(text, "");
      const double pause = index > 0 ? cues[index].start - cues[index - 1].end : 0;
      if (pause > kLongestPause || (pause >= 1 && kCapital.occurs_in(text))) first = index;
      if (!mark.occurs_in(text)) continue;
      if (index - first < most_cues) std::fill(ends.begin() + first, ends.begin() + index, false);
      first = last_mark.occurs_in(text) ? index + 1 : index;
    }
  }
  return ends;
}

class SubtitleReader {
 public:
  SubtitleReader(Document& document, SubtitleFormat format)
      : document_(document), format_(format) {}

  void read() {
    constexpr std::size_t kMostLines = 128;  // A longer passage would be slow to share out.
    const std::vector<Cue> cues = parse_cues(document_, format_);
    const std::vector<bool> ends = passage_ends(cues, document_.text());
    for (std::size_t index = 0; index < cues.size(); ++index) {
      std::vector<SubtitleLine> lines;
      for (const TextRange& line : cues[index].lines) lines.push_back(add_line(line));
      if (!lines.empty()) write_cue(lines, cues[index].touches_next);
      if (ends[index] || shares_ >= kMostLines) end_passage();
    }
  }

 private:
  SubtitleLine add_line(TextRange line) {
    static const Regex kTag(R"(<(?:/?[A-Za-z][^<>]*|\d+:[\d:.]+)>|\{\\[^{}]*\})");
    static const Regex kNewSpeaker(R"((?:^|[>}])\s*[-–—]|<v[ .])");
    static const Regex kSound(R"(^[\[(].*[\])]$)");
    const std::string& bytes = document_.text();
    Passage fragments = split_at_tags(bytes, line, kTag);
    TextRange words = line;
    peel_frame(fragments, words);
    if (format_ == SubtitleFormat::vtt) decode_references(fragments);
    SubtitleLine made{{line.begin, words.begin}, {words.end, line.end}};

    const bool stands_alone = fragments.empty() || kSound.occurs_in(words.of(bytes));
    static const Regex kColour(R"((?i)<font[^>]*>|<c\.[^>]*>|$)");
    const std::string_view before = made.before.of(bytes);
    const std::string_view colour = kColour.find(before)[0].of(before);
    if (std::exchange(colour_, colour) != colour || stands_alone || kNewSpeaker.occurs_in(before))
      end_passage();
    if (shares_ == 0) {
      start_ = line.begin;
    } else {
      if (!is_written_without_spaces(last_character(fragments_.back().text)))
        fragments_.push_back(Fragment::of_text(" "));
      fragments_.push_back(Fragment::of_markup(Fragment::Kind::wrap, {}));
    }
    fragments_.insert(fragments_.end(), fragments.begin(), fragments.end());
    made.passage = document_.passages().size();
    made.share = shares_++;
    if (stands_alone) end_passage();
    return made;
  }

  void end_passage() {
    if (std::exchange(shares_, 0) > 0) document_.add(std::exchange(fragments_, {}), start_);
  }

  void write_cue(const std::vector<SubtitleLine>& lines, bool lacks_blank_line) {
    const auto escape = format_ == SubtitleFormat::vtt ? escape_text : escape_for_srt;
    const auto rewrite = [lines, escape, line_end = std::string(document_.line_end())](
                             const Document::Writer& writer) -> std::optional<std::string> {
      if (std::ranges::all_of(lines, [&](auto& line) { return writer.is_unchanged(line.passage); }))
        return std::nullopt;
      const auto words_of = [&](std::size_t passage, std::size_t share) {
        return std::string(
            trimmed(writer.write(share_of(writer.translation(passage), share), escape)));
      };
      Tokens texts;
      for (const SubtitleLine& line : lines) texts.push_back(words_of(line.passage, line.share));
      // A cue that the translation is too short for goes on showing the words before it.
      for (std::size_t share = lines[0].share; share > 0 && is_blank(join(texts));)
        texts[0] = words_of(lines[0].passage, --share);
      if (is_blank(join(texts))) texts[0] = "…";
      for (std::size_t index = 0; index < lines.size(); ++index) {
        texts[index] =
            writer.raw(lines[index].before) + texts[index] + writer.raw(lines[index].after);
      }
      std::erase_if(texts, is_blank);  // A blank line would end the cue.
      return join(texts, line_end);
    };
    document_.edit({lines.front().before.begin, lines.back().after.end}, rewrite);
    if (lacks_blank_line)
      document_.edit({lines.back().after.end, lines.back().after.end},
                     std::string(document_.line_end()));
  }

  Document& document_;
  SubtitleFormat format_;
  Passage fragments_;  // Of the passage at hand, which has `shares_` lines and starts at `start_`.
  std::size_t shares_ = 0;
  std::size_t start_ = 0;
  std::string_view colour_;  // Of the last line. Another is another speaker's.
};

}  // namespace

void read_srt(Document& document) {
  document.decode();
  document.mend_line_ends();
  SubtitleReader(document, SubtitleFormat::srt).read();
}

void read_vtt(Document& document) {
  document.decode();
  document.mend_line_ends();
  SubtitleReader(document, SubtitleFormat::vtt).read();
  static const Regex kLanguage(R"(^(?:[^\r\n]++\R){1,8}?Language: *\K[\w-]+)");
  if (const auto named = kLanguage.find(document.text());
      !named.empty() && !document.target_language().empty())
    document.edit(named[0], document.target_language());
}

}  // namespace onmt
