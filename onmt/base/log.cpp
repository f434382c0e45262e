#include "onmt/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdio>
#include <memory>
#include <mutex>

#include <set>
#include "onmt/base/error.h"

namespace onmt::log {
namespace {

constexpr const char* kPattern = "[%Y-%m-%d %H:%M:%S,%e %v";

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("onmt", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(kPattern);
    made.flush_on(spdlog::level::info);
    return made;
  }();
  return instance;
}

std::mutex status_mutex;
std::string status;
std::function<void(Level, std::string_view)> redirection;
std::string error_label;  // Set if only errors are written.

void draw_status(const std::string& text) { std::fprintf(stderr, "\r%s\x1b[K", text.c_str()); }

}  // namespace

void write(Level level, std::string_view message) {
  const char* name = level == Level::info ? "INFO" : level == Level::warning ? "WARNING" : "ERROR";
  const std::scoped_lock lock(status_mutex);
  if (redirection) return redirection(level, message);
  if (!error_label.empty() && level != Level::error) return;
  if (!status.empty()) draw_status("");
  logger().info("{}] {}{}", name, error_label, message);
  if (!status.empty()) draw_status(status);
}

void redirect(std::function<void(Level, std::string_view)> callback) {
  const std::scoped_lock lock(status_mutex);
  redirection = std::move(callback);
}

void keep_only_errors(const std::string& label) {
  const std::scoped_lock lock(status_mutex);
  error_label = label + ": ";
}

void set_status(std::string_view text) {
  const std::scoped_lock lock(status_mutex);
  if (!error_label.empty()) return;
  status = text;
  draw_status(status);
}

void copy_to(const std::string& path) {
  try {
    auto file = std::make_shared<spdlog::sinks::basic_file_sink_mt>(path);
    file->set_pattern(kPattern);
    logger().sinks().push_back(std::move(file));
  } catch (const spdlog::spdlog_ex& error) {
    throw InputError({path}, fmt::format("cannot write the log here: {}", error.what()));
  }
}

void warn_once(const std::string& message) {
  constexpr std::size_t kMostRemembered = 1000;
  static std::mutex said_mutex;
  static std::set<std::string> said;
  const std::scoped_lock lock(said_mutex);
  if (said.size() == kMostRemembered) said.clear();
  if (said.insert(message).second) write(Level::warning, message);
}

}  // namespace onmt::log
