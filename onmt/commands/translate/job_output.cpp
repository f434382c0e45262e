#include "onmt/commands/translate/job_output.h"

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "onmt/base/log.h"
#include "onmt/commands/translate/job_key.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnfinished = ".partial";

void require_no_stream(const std::string& path) {
  if (path == "-" || path.starts_with("/dev/fd/") || path.starts_with("/dev/std") ||
      path.starts_with("/proc/") || fs::is_other(path) || fs::is_directory(path)) {
    throw InputError({path}, "-resume needs a file here, which it can go back to");
  }
}

void warn_of_other_jobs(const fs::path& output, const fs::path& ours) {
  for (const fs::directory_entry& entry : fs::directory_iterator(output.parent_path())) {
    const fs::path& other = entry.path();
    const bool is_alike =
        other.extension() == kUnfinished && other.stem().stem() == output.filename();
    if (is_alike && other != ours) {
      log::warning("{} is of another input, model or settings, so it is not continued",
                   other.string());
    }
  }
}

}  // namespace

JobOutput::JobOutput(const TranslateConfig& config) {
  const OutputOptions& io = config.io;
  if (!io.resume) {
    file_.emplace(io.output);
    if (!io.notices.empty()) notices_.emplace(io.notices);
    return;
  }
  for (const std::string& path : {io.src, io.tgt, io.output}) require_no_stream(path);
  const fs::path output = fs::weakly_canonical(fs::absolute(io.output));
  require_writable_folder(output.parent_path());
  lock_.emplace(output.string() + ".lock", "two jobs cannot share an output");
  const std::string unfinished =
      fmt::format("{}.{}{}", output.string(), job_key(config), kUnfinished);
  warn_of_other_jobs(output, unfinished);

  // A kill may have torn the last line, or the last line's n-best list.
  const int results_per_line = io.score_only ? 1 : config.search.n_best;
  std::ifstream earlier(unfinished, std::ios::binary);
  std::int64_t results = 0;
  std::int64_t bytes = 0;
  std::int64_t kept = 0;
  for (std::string result; std::getline(earlier, result) && !earlier.eof();) {
    bytes += std::ssize(result) + 1;
    if (++results % results_per_line == 0) kept = bytes;
  }
  finished_lines_ = results / results_per_line;
  if (finished_lines_ > 0)
    log::info("Resuming after line {}, from {}", finished_lines_, unfinished);
  file_.emplace(io.output, unfinished, kept);
  resume_notices(io, unfinished);
}

// They are kept even if no file is asked for, since the summary and -strict count them all.
void JobOutput::resume_notices(const OutputOptions& io, const std::string& unfinished) {
  unfinished_notices_ = unfinished + ".notices";
  std::ifstream earlier(unfinished_notices_, std::ios::binary);
  std::int64_t kept = 0;
  for (std::string record;
       finished_lines_ > 0 && std::getline(earlier, record) && !earlier.eof();) {
    const auto notice = nlohmann::json::parse(record, nullptr, /*allow_exceptions=*/false);
    if (!notice.is_object() ||
        (!notice.contains("file") && notice.value("line", finished_lines_ + 1) > finished_lines_))
      break;
    ++earlier_notices_[notice.value("kind", "")];
    kept += std::ssize(record) + 1;
  }
  notices_.emplace(io.notices.empty() ? unfinished_notices_ + ".all" : io.notices,
                   unfinished_notices_, kept);
  discards_notices_ = io.notices.empty();
}

void JobOutput::commit() {
  if (notices_) notices_->commit();
  file_->commit();
  if (discards_notices_) fs::remove(unfinished_notices_ + ".all");
}

}  // namespace onmt
