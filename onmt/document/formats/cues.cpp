#include "onmt/document/formats/cues.h"

#include "onmt/text/words.h"

namespace onmt {
namespace {

double seconds_of(std::string_view time) {
  double seconds = 0;
  for (const std::string& part : split_fields(time, ':')) seconds = 60 * seconds + std::stod(part);
  return seconds;
}

// Nothing if the line is no timing. Fractions of a second do not matter here.
std::optional<Cue> parse_timing(std::string_view line) {
  static const Regex kTiming(
      R"(^\s*((?:[0-9]{1,4}:){1,2}[0-9]{1,2})[.,][0-9]+\s*-->\s*((?:[0-9]{1,4}:){1,2}[0-9]{1,2})[.,][0-9]+)");
  const std::vector<TextRange> times = kTiming.find(line);
  if (times.empty()) return std::nullopt;
  return Cue{seconds_of(times[1].of(line)), seconds_of(times[2].of(line))};
}

}  // namespace

std::vector<Cue> parse_cues(const Document& document, SubtitleFormat format) {
  static const Regex kNoCue(R"(^(?:WEBVTT|NOTE|STYLE|REGION)(?!\S))");
  const std::string& bytes = document.text();
  if (format == SubtitleFormat::vtt && !bytes.starts_with("WEBVTT"))
    throw InputError(document.location(0), "a WebVTT file starts with WEBVTT");
  const std::vector<TextRange> lines = document.lines();
  const auto is_empty = [&](const TextRange& line) { return is_blank(line.of(bytes)); };
  const auto is_timing = [&](const TextRange& line) { return parse_timing(line.of(bytes)); };

  std::vector<Cue> cues;
  for (auto end = lines.begin(); end != lines.end();) {
    const auto first = std::find_if_not(end, lines.end(), is_empty);
    end = std::find_if(first, lines.end(), is_empty);
    if (first == end) break;
    // Automatic captions start a cue with a line of one space.
    if (format == SubtitleFormat::vtt && end != lines.end() && !end->empty() && is_timing(end[-1]))
      end = std::find_if(end + 1, lines.end(), is_empty);
    // A number or a name may come before the timing.
    auto text = first;
    if (format != SubtitleFormat::vtt || !kNoCue.occurs_in(first->of(bytes))) {
      if (!is_timing(*text) && std::next(text) != end) ++text;
      const std::optional<Cue> cue = is_timing(*text);
      if (!cue) {
        throw InputError(document.location(text->begin),
                         format == SubtitleFormat::vtt
                             ? "expected a timing, as in 00:01.000 --> 00:04.000"
                             : "expected a timing, as in 00:00:01,000 --> 00:00:04,000");
      }
      cues.push_back(*cue);
      cues.back().lines.assign(++text, end);
    }
    if (const auto stray = std::find_if(text, end, is_timing); stray != end)
      throw InputError(document.location(stray->begin), "a blank line must come before each cue");
  }
  return cues;
}

}  // namespace onmt
