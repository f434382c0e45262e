#include "onmt/serve/parameters.h"

#include <fmt/format.h>

#include "onmt/base/utf8.h"
#include "onmt/options/scalar.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

HttpError wrong_type(const char* name, const char* expected) {
  return {400, fmt::format("Invalid request: {} must be {}", name, expected)};
}

}  // namespace

Json parse_json(std::string_view text) {
  constexpr int kDeepest = 16;
  std::size_t values = 0;
  const auto within_limits = [&](int depth, Json::parse_event_t event, Json&) {
    using enum Json::parse_event_t;
    if ((event == value || event == object_start || event == array_start) &&
        ++values > kMostValuesInRequest)
      throw HttpError(413, fmt::format("JSON may have at most {} values", kMostValuesInRequest));
    if (depth > kDeepest) throw HttpError(400, "Invalid JSON format: it is nested too deep");
    return true;
  };
  Json parsed = Json::parse(text, within_limits, /*allow_exceptions=*/false);
  if (parsed.is_discarded()) throw HttpError(400, "Invalid JSON format");
  return parsed;
}

HttpReply json_reply(const Json& body) {
  return {body.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

std::string forwarded_prefix(const HttpRequest& request) {
  static const Regex kPath(R"(^((?:/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*+)/?\z)");
  const std::string header = request.header("X-Forwarded-Prefix");
  const std::vector<TextRange> path = kPath.find(header);
  if (path.empty()) throw HttpError(400, "Invalid request: bad X-Forwarded-Prefix header");
  return std::string(path[1].of(header));
}

RequestParameters::RequestParameters(const HttpRequest& request) {
  if (request.header("Content-Type").find("json") != std::string::npos && !request.body.empty()) {
    values_ = parse_json(request.body);
    if (!values_.is_object()) throw HttpError(400, "Invalid JSON format: expected an object");
  }
  for (const auto& [name, value] : request.fields) {
    if (!is_valid_utf8(value)) throw HttpError(400, "Invalid request: a parameter is not UTF-8");
    const auto second = std::next(request.fields.lower_bound(name));
    if (second == request.fields.end() || second->first != name) {
      values_.emplace(name, value);
    } else if (Json& list = values_[name]; list.is_null() || list.is_array()) {
      list.push_back(value);
    }
  }
}

const Json& RequestParameters::operator[](const char* name) const {
  static const Json kMissing;
  const auto found = values_.find(name);
  return found == values_.end() ? kMissing : *found;
}

bool RequestParameters::has(const char* name) const {
  const Json& value = (*this)[name];
  return value.is_string() ? !value.get_ref<const std::string&>().empty() : !value.empty();
}

std::string RequestParameters::text(const char* name) const {
  const Json& value = (*this)[name];
  if (!value.is_null() && !value.is_string()) throw wrong_type(name, "a string");
  return value.is_null() ? "" : value.get<std::string>();
}

std::string RequestParameters::required_text(const char* name) const {
  std::string value = text(name);
  if (value.empty())
    throw HttpError(400, fmt::format("Invalid request: missing {} parameter", name));
  return value;
}

std::vector<std::string> RequestParameters::texts(const char* name) const {
  if (!has(name)) return {};
  const Json& value = (*this)[name];
  if (value.is_string()) return {value.get<std::string>()};
  if (!value.is_array() || !std::ranges::all_of(value, &Json::is_string))
    throw wrong_type(name, "a string or an array of strings");
  return value.get<std::vector<std::string>>();
}

int RequestParameters::count(const char* name) const {
  const Json& value = (*this)[name];
  int number = 0;
  if (value.is_null()) return 0;
  if (!scalar::parse(value.is_string() ? value.get<std::string>() : value.dump(), number) ||
      number < 0)
    throw wrong_type(name, "a whole number, at least 0");
  return number;
}

}  // namespace onmt
