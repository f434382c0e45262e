#include "onmt/serve/request_glossary.h"

#include <fmt/format.h>
#include "onmt/base/error.h"
#include "onmt/text/unicode.h"

namespace onmt {

std::size_t glossary_bytes(const RequestParameters& parameters) {
  constexpr std::size_t kMostBytes = 512 << 10;
  if (!parameters.has("glossary")) return 0;
  const Json& given = parameters["glossary"];
  const std::size_t bytes =
      given.is_object() ? json_reply(given).body.size() : parameters.text("glossary").size();
  if (bytes > kMostBytes)
    throw HttpError(413,
                    fmt::format("a request's glossary may have at most {} KiB", kMostBytes >> 10));
  return bytes;
}

std::shared_ptr<const Glossary> glossary_of(const RequestParameters& parameters) {
  constexpr std::size_t kLongestTerm = 200;
  if (!parameters.has("glossary")) return nullptr;
  const Json& given = parameters["glossary"];
  auto glossary = std::make_shared<Glossary>();
  std::int64_t line = 0;
  const auto add = [&](const Tokens& terms) {
    if (terms.size() != 2 || trimmed(terms[0]).empty() || trimmed(terms[1]).empty())
      throw InputError({"glossary", line}, "expected a source term and a target term");
    if (std::max(terms[0].size(), terms[1].size()) > kLongestTerm)
      throw HttpError(
          413, fmt::format("glossary:{}: a term may have at most {} bytes", line, kLongestTerm));
    const std::string conflict = glossary->add(terms[0], terms[1], line);
    if (!conflict.empty()) throw InputError({"glossary", line}, conflict);
  };
  if (given.is_object()) {
    for (const auto& [source, target] : given.items()) {
      ++line;
      add({source, target.is_string() ? target.get<std::string>() : ""});
    }
    return glossary;
  }
  for (const std::string& row : split_fields(parameters.text("glossary"), '\n')) {
    ++line;
    if (!is_blank(row)) add(split_fields(row, '\t'));
  }
  return glossary;
}

}  // namespace onmt
