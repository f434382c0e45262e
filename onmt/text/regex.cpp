#include "onmt/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <stdexcept>

namespace onmt {
namespace {

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string regex_error(int status) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(status, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

constexpr int kMostGroups = 8;

pcre2_match_data* match_data() {
  thread_local const std::shared_ptr<pcre2_match_data> data(
      pcre2_match_data_create(kMostGroups, nullptr), pcre2_match_data_free);
  return data.get();
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  int status = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(
      pcre2_compile(code_units(pattern), pattern.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &status, &offset, nullptr),
      pcre2_code_free);
  if (!code_) throw std::invalid_argument(regex_error(status));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // If it fails, matching is only slower.
}

bool Regex::occurs_in(std::string_view text) const { return !find(text).empty(); }

std::vector<TextRange> Regex::find(std::string_view text, std::size_t from) const {
  const int status =
      pcre2_match(code_.get(), code_units(text), text.size(), from, 0, match_data(), nullptr);
  if (status < PCRE2_ERROR_NOMATCH) throw std::runtime_error(regex_error(status));
  if (status < 0) return {};
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match_data());
  std::vector<TextRange> groups(kMostGroups);
  for (int group = 0; group < (status == 0 ? kMostGroups : status); ++group) {
    if (ends[2 * group] != PCRE2_UNSET) groups[group] = {ends[2 * group], ends[2 * group + 1]};
  }
  return groups;
}

std::vector<TextRange> Regex::find_all(std::string_view text) const {
  std::vector<TextRange> matches;
  for (std::size_t from = 0; from < text.size();) {
    const std::vector<TextRange> groups = find(text, from);
    if (groups.empty()) break;
    if (!groups[0].empty()) matches.push_back(groups[0]);
    from = groups[0].end + (groups[0].empty() ? 1 : 0);
  }
  return matches;
}

void Regex::replace_all(std::string& text, std::string_view replacement) const {
  if (!occurs_in(text)) return;
  std::string result(2 * text.size(), '\0');
  int status = PCRE2_ERROR_NOMEMORY;
  while (status == PCRE2_ERROR_NOMEMORY) {  // A try that lacks room says how much it needs.
    PCRE2_SIZE size = result.size();
    status = pcre2_substitute(code_.get(), code_units(text), text.size(), 0,
                              PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH,
                              match_data(), nullptr, code_units(replacement), replacement.size(),
                              reinterpret_cast<PCRE2_UCHAR*>(result.data()), &size);
    if (status < 0 && status != PCRE2_ERROR_NOMEMORY) throw std::runtime_error(regex_error(status));
    result.resize(size);
  }
  text = std::move(result);
}

}  // namespace onmt
