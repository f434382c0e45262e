#include "onmt/commands/translate/notice_log.h"

#include <nlohmann/json.hpp>

#include "onmt/base/log.h"
#include "onmt/text/words.h"

namespace onmt {

NoticeLog::NoticeLog(std::string input_name, AtomicFile* file,
                     std::map<std::string, std::int64_t> earlier)
    : input_name_(std::move(input_name)), file_(file), counts_(std::move(earlier)) {}

void NoticeLog::record(const Notice& notice, const std::string& file) {
  ++counts_[name_of(notice.kind)];
  if (file_ == nullptr) return;
  nlohmann::ordered_json record{
      {"line", notice.line}, {"kind", name_of(notice.kind)}, {"message", notice.message}};
  if (!file.empty()) record["file"] = file;
  file_->write(record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

void NoticeLog::add(const Notices& notices, const std::string& file) {
  constexpr std::int64_t kNamedOfEachKind = 10;
  for (const Notice& notice : notices) {
    record(notice, file);
    if (counts_[name_of(notice.kind)] <= kNamedOfEachKind)
      log::warning("{}:{}: {}", file.empty() ? input_name_ : file, notice.line, notice.message);
  }
  if (file_ != nullptr && !notices.empty()) file_->flush();
}

void NoticeLog::add_of_file(const std::string& file, const Notices& notices) {
  for (const Notice& notice : notices) record(notice, file);
}

void NoticeLog::finish(bool is_strict) const {
  std::int64_t total = 0;
  Tokens kinds;
  for (const auto& [kind, count] : counts_) {
    total += count;
    kinds.push_back(fmt::format("{} {}", count, kind));
  }
  if (total > 0)
    log::warning("{}: notices: {}. -notices FILE lists them all", input_name_, join(kinds, ", "));
  if (total > 0 && is_strict)
    throw std::runtime_error(
        fmt::format("the output is written, but -strict allows no notice, and it has {}", total));
}

}  // namespace onmt
