#include "onmt/base/line_reader.h"

#include <algorithm>

#include "onmt/base/units.h"
#include "onmt/base/utf8.h"

namespace onmt {

LineReader::LineReader(const std::string& path, std::size_t max_line_bytes)
    : LineReader(TextSource(path), max_line_bytes) {}

LineReader::LineReader(TextSource source, std::size_t max_line_bytes)
    : source_(std::move(source)), max_line_bytes_(max_line_bytes) {
  if (source_.regular_file()) source_.read_some(buffer_);  // Settles plain().
}

// An over-long line counts as soon as it is known to be one, so that a caller who refuses it need
// not wait for its end.
bool LineReader::has_line() {
  const auto scan = [&] { scanned_ = std::min(buffer_.find('\n', scanned_), buffer_.size()); };
  scan();
  if (in_cut_line_) {
    in_cut_line_ = !consume_scanned();
    scan();
  }
  const bool too_long = scanned_ - start_ > max_line_bytes_ + 1;  // A CR may yet be removed.
  return scanned_ < buffer_.size() || too_long || source_.ended();
}

bool LineReader::consume_scanned() {
  const bool has_line_feed = scanned_ < buffer_.size();
  if (has_line_feed) ++scanned_;
  offset_ += scanned_ - start_;
  start_ = scanned_;
  return has_line_feed;
}

void LineReader::fill() {
  buffer_.erase(0, start_);
  scanned_ -= std::exchange(start_, 0);
  source_.read_some(buffer_);
}

bool LineReader::ready() {
  while (!has_line()) {
    if (source_.would_block()) return false;
    fill();
  }
  return true;
}

std::optional<Line> LineReader::next_beside(LineReader& other) {
  while (!ready()) {
    if (other.source_.wait_beside(source_)) other.fill();
  }
  return next();
}

std::optional<Line> LineReader::next() {
  while (!has_line()) fill();
  if (start_ == buffer_.size()) return std::nullopt;

  std::string_view text = std::string_view(buffer_).substr(start_, scanned_ - start_);
  Line line{.number = ++lines_read_,
            .offset = offset_ + static_cast<std::int64_t>(source_.mark_size())};
  const bool has_line_feed = consume_scanned();
  in_cut_line_ = !has_line_feed;

  if (text.ends_with('\r')) text.remove_suffix(1);
  if (line.number == 1 && !has_line_feed && text.find('\r') != std::string_view::npos) {
    throw InputError({name()}, R"(lines end in CR alone; convert them with tr '\r' '\n')");
  }
  line.text = cut_utf8(text, max_line_bytes_);
  line.cut = line.text.size() < text.size();
  line.valid_utf8 = is_valid_utf8(line.text);
  return line;
}

std::string read_text_file(const std::string& path, std::size_t max_bytes) {
  LineReader reader(path, max_bytes);
  std::string whole;
  while (const auto line = reader.next()) {
    if (line->cut || whole.size() + line->text.size() > max_bytes) {
      throw InputError({reader.name()}, "this file is over the limit of " +
                                            format_bytes(max_bytes) +
                                            " for its kind; is it the right one?");
    }
    if (!line->valid_utf8) {
      throw InputError(reader.location(), "this line is not valid UTF-8; save the file as UTF-8");
    }
    whole.append(line->text).push_back('\n');
  }
  return whole;
}

}  // namespace onmt
