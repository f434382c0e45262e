#pragma once

#include <nlohmann/json.hpp>

#include "onmt/serve/http.h"

namespace onmt {

using Json = nlohmann::json;

// Throws HttpError for what is no JSON, or is nested too deep.
Json parse_json(std::string_view text);

HttpReply json_reply(const Json& body);

// The path under which a proxy has put the server, as in "/mt"; empty if there is none.
std::string forwarded_prefix(const HttpRequest& request);

// A request's named values: from a JSON object, a form or the query, as each client likes. A value
// of the wrong type is an HttpError.
class RequestParameters {
 public:
  explicit RequestParameters(const HttpRequest& request);
  explicit RequestParameters(Json object) : values_(std::move(object)) {}

  // Null if it is missing.
  const Json& operator[](const char* name) const;
  // Whether it has a value. A form sends its unused fields as empty texts.
  bool has(const char* name) const;

  std::string text(const char* name) const;  // Empty if it is missing.
  std::string required_text(const char* name) const;
  std::vector<std::string> texts(const char* name) const;  // One text, or an array of them.
  int count(const char* name) const;                       // 0 if it is missing.

 private:
  Json values_ = Json::object();
};

}  // namespace onmt
