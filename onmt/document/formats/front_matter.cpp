#include "onmt/document/formats/front_matter.h"

#include <yaml-cpp/yaml.h>
#include <nlohmann/json.hpp>
#include "onmt/options/yaml.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// Null if it is malformed.
YAML::Node yaml_in(std::string_view text) {
  try {
    return parse_yaml(std::string(text), {});
  } catch (const InputError&) {
    return {};
  }
}

void read_field(Document& document, TextRange range, bool is_toml) {
  const std::string_view written = range.of(document.text());
  // TOML's strings of one line are YAML's too.
  const YAML::Node field = yaml_in("key: " + std::string(written));
  const std::string text = field.IsMap() ? field["key"].as<std::string>("") : "";
  if (!has_letter(text) || field["key"].IsNull() || written.starts_with('&') ||
      written.starts_with('!'))
    return;
  const std::size_t passage =
      document.add({Fragment::of_text(std::string(trimmed(text)))}, range.begin);
  const bool is_plain = !is_toml && !written.starts_with('"') && !written.starts_with('\'');
  document.edit(range, [=](const Document::Writer& writer) -> std::optional<std::string> {
    static const Regex kSafe(
        R"((?i)^(?!(?:yes|no|on|off|true|false|null)$)\p{L}(?:[^:#\p{Cc}]*[^:#\s\p{Cc}])\z)");
    if (writer.is_unchanged(passage)) return std::nullopt;
    const std::string translation = writer.write(writer.translation(passage), &Fragment::text);
    return is_plain && kSafe.occurs_in(translation)
               ? translation
               : nlohmann::json(translation)
                     .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  });
}

}  // namespace

std::size_t read_front_matter(Document& document) {
  static const Regex kBlock(
      R"((*ANYCRLF)\A(---|\+\+\+)[ \t]*\R((?:(?!(?:\1|\.\.\.)[ \t]*(?:\R|\z)).*+\R)*+)(?:\1|\.\.\.)[ \t]*(?:\R|\z))");
  static const Regex kKey(R"((*ANYCRLF)(?m)^["']?[\w-]+["']?[ \t]*(?::(?:\s|$)|=))");
  // A value goes on over indented lines, and ends before a comment.
  static const Regex kYamlField(
      R"re((*ANYCRLF)(?m)^["']?(?:title|description)["']?[ \t]*:(?:[ \t]++|[ \t]*\R[ \t]++)\K)re"
      R"re((?:"(?:[^"\\]++|\\(?s:.))*+"|'(?:[^']++|'')*+'|[|>].*+(?:\R++[ \t]++.*+)*+|(?:[^\s#]\S*+(?:(?:[ \t]*\R)++[ \t]++|[ \t]++)(?=[^\s#]))*+[^\s#]\S*+))re");
  static const Regex kTomlField(
      R"re((?m)^\[(*COMMIT)(*FAIL)|^(?:title|description)[ \t]*=[ \t]*\K(?:"(?:[^"\\\n]++|\\.)++"|'[^'\n]++'))re");
  const std::vector<TextRange> block = kBlock.find(document.text());
  const std::string_view fields = block.empty() ? "" : block[2].of(document.text());
  if (!kKey.occurs_in(fields)) return 0;
  const bool is_toml = document.text().starts_with('+');
  for (const TextRange& value : (is_toml ? kTomlField : kYamlField).find_all(fields))
    read_field(document, value.shifted(block[2].begin), is_toml);
  return block[0].end;
}

}  // namespace onmt
