#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

// The log goes to standard error, in OpenNMT-py's layout: [2024-01-31 10:15:02,118 INFO] text
namespace onmt::log {

enum class Level { info, warning, error };

void write(Level level, std::string_view message);

// For what a program that is called many times would otherwise say each time.
void warn_once(const std::string& message);

// From now on, messages go to this function alone, one at a time. An empty one undoes that.
void redirect(std::function<void(Level, std::string_view)> callback);

// Also appends every later message to this file.
void copy_to(const std::string& path);

// From now on only errors are written, after this label: for all ranks of a run but the first.
void keep_only_errors(const std::string& label);

// Keeps one line of text below the log on a terminal, until it is replaced or set to nothing.
void set_status(std::string_view text);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace onmt::log
