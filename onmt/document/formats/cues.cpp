#include "onmt/document/formats/cues.h"

#include "onmt/text/words.h"

namespace onmt {
namespace {

double seconds_of(std::string time) {
  std::ranges::replace(time, ',', '.');
  double seconds = 0;
  for (const std::string& part : split_fields(time, ':')) seconds = 60 * seconds + std::stod(part);
  return seconds;
}

// Nothing if the line is no timing.
std::optional<Cue> parse_timing(std::string_view line) {
  static const Regex kTiming(
      R"(^\s*((?:[0-9]{1,4}:){1,2}[0-9]{1,2}(?:[.,][0-9]{1,9})?)(?::[0-9]+)?\s*-->\s*((?:[0-9]{1,4}:){1,2}[0-9]{1,2}(?:[.,][0-9]{1,9})?))");
  const std::vector<TextRange> times = kTiming.find(line);
  if (times.empty()) return std::nullopt;
  return Cue{seconds_of(std::string(times[1].of(line))),
             seconds_of(std::string(times[2].of(line)))};
}

}  // namespace

// Players go by the timings, and so do not mind a blank line too many or too few.
std::vector<Cue> parse_cues(const Document& document, SubtitleFormat format) {
  static const Regex kFaultyTiming(R"(^\s*-?\d+:\d[\d:.,\s]*-+\s?>)");
  static const Regex kCounter(R"(^\s*\d+\s*$)");
  const bool is_vtt = format == SubtitleFormat::vtt;
  const std::string& bytes = document.text();
  if (is_vtt && !bytes.starts_with("WEBVTT"))
    throw InputError(document.location(0), "a WebVTT file starts with WEBVTT");
  const std::vector<TextRange> lines = document.lines();
  const auto text_at = [&](std::size_t index) {
    return index < lines.size() ? lines[index].of(bytes) : "";
  };

  std::vector<Cue> cues;
  bool is_in_cue = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view text = text_at(index);
    const bool follows_blank = is_blank(text_at(index - 1));
    // A number or a name may come before the timing.
    const bool is_label =
        (parse_timing(text_at(index + 1)) || kFaultyTiming.occurs_in(text_at(index + 1))) &&
        (kCounter.occurs_in(text) || (is_vtt && follows_blank));
    if (const std::optional<Cue> cue = parse_timing(text)) {
      if (is_in_cue && !cues.back().lines.empty() && !follows_blank)
        cues.back().touches_next = true;
      cues.push_back(*cue);
      is_in_cue = true;
    } else if (is_blank(text)) {
      // In WebVTT an empty line ends a cue, and a note or a style may follow.
      is_in_cue &= !is_vtt || !text.empty();
    } else if (kFaultyTiming.occurs_in(text) || (!is_vtt && cues.empty() && !is_label)) {
      throw InputError(document.location(lines[index].begin),
                       is_vtt ? "expected a timing, as in 00:01.000 --> 00:04.000"
                              : "expected a timing, as in 00:00:01,000 --> 00:00:04,000");
    } else if (is_in_cue && is_label) {
      cues.back().touches_next = !follows_blank;
      is_in_cue = false;
    } else if (is_in_cue) {
      cues.back().lines.push_back(lines[index]);
    }
  }
  return cues;
}

}  // namespace onmt
