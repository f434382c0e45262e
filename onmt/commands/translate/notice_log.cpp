#include "onmt/commands/translate/notice_log.h"

#include <nlohmann/json.hpp>

#include "onmt/base/log.h"

namespace onmt {

NoticeLog::NoticeLog(std::string input_name, JobOutput& output)
    : input_name_(std::move(input_name)),
      file_(output.notices()),
      counts_(output.earlier_notices()) {}

void NoticeLog::record(const Notice& notice, const std::string& file) {
  ++counts_[name_of(notice.kind)];
  if (file_ == nullptr) return;
  nlohmann::ordered_json record{
      {"line", notice.line}, {"kind", name_of(notice.kind)}, {"message", notice.message}};
  if (!file.empty()) record["file"] = file;
  file_->write(record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

void NoticeLog::add(const Notices& notices) {
  constexpr std::int64_t kNamedOfEachKind = 10;
  for (const Notice& notice : notices) {
    record(notice, {});
    if (counts_[name_of(notice.kind)] <= kNamedOfEachKind)
      log::warning("{}:{}: {}", input_name_, notice.line, notice.message);
  }
  if (file_ != nullptr && !notices.empty()) file_->flush();
}

void NoticeLog::add_of_file(const std::string& file, const Notices& notices) {
  for (const Notice& notice : notices) record(notice, file);
}

std::int64_t NoticeLog::finish() const {
  std::int64_t total = 0;
  Tokens kinds;
  for (const auto& [kind, count] : counts_) {
    total += count;
    kinds.push_back(fmt::format("{} {}", count, kind));
  }
  if (total > 0)
    log::warning("{}: notices: {}. -notices FILE lists them all", input_name_, join(kinds, ", "));
  return total;
}

}  // namespace onmt
