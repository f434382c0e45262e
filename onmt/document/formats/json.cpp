#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/markup_tree.h"
#include "onmt/formats/checksum.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

struct JsonValue {
  bool is_object() const { return first == '{'; }
  bool is_string() const { return first == '"'; }

  char first = 0;   // Of its bytes.
  std::string key;  // In its object.
  std::string text;
  TextRange range;
  std::size_t member_begin = 0;  // Where its key starts.
  std::vector<JsonValue> children;
};

// The library checks the syntax and decodes the strings, but does not say where they lie.
class JsonTree {
 public:
  explicit JsonTree(const Document& document) : document_(document), bytes_(document.text()) {
    if (!nlohmann::json::accept(bytes_, /*ignore_comments=*/true)) explain();
    root = value(next(), 0);
  }

  JsonValue root;

 private:
  void explain() const {
    try {
      std::ignore = nlohmann::json::parse(bytes_, nullptr, true, /*ignore_comments=*/true);
    } catch (const nlohmann::json::parse_error& error) {
      const std::string_view message = error.what();
      const std::string_view cause = message.substr(message.find(": ") + 2);
      throw InputError(
          document_.location(std::max<std::size_t>(error.byte, 1) - 1),
          fmt::format("malformed JSON: {}", cause.substr(0, cause.find("; last read"))));
    } catch (const nlohmann::json::exception& error) {
      throw InputError({document_.location(0).file},
                       fmt::format("malformed JSON: {}", error.what()));
    }
  }

  TextRange next() {
    static const Regex kToken(
        R"re((?s)(?://[^\r\n]*+|/\*.*?\*/)(*SKIP)(*FAIL)|"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[\w.+-]++)re");
    const TextRange token = kToken.find(bytes_, done_).at(0);
    done_ = token.end;
    return token;
  }

  std::string decoded(TextRange string) const { return nlohmann::json::parse(string.of(bytes_)); }

  JsonValue value(TextRange token, int depth) {
    if (depth > kMostNestedElements)
      throw InputError(document_.location(token.begin),
                       fmt::format("values are nested over {} deep", kMostNestedElements));
    if (++values_ > kMostNodes)
      throw InputError({document_.location(0).file},
                       fmt::format("it has over {} values; split it", kMostNodes));
    JsonValue found{.first = bytes_[token.begin], .range = token};
    if (found.is_string()) found.text = decoded(token);
    if (found.first != '{' && found.first != '[') return found;
    for (token = next(); bytes_[token.begin] != '}' && bytes_[token.begin] != ']'; token = next()) {
      JsonValue& child =
          found.children.emplace_back(value(found.is_object() ? next() : token, depth + 1));
      if (found.is_object()) child.key = decoded(token);
      child.member_begin = token.begin;
    }
    found.range.end = token.end;
    return found;
  }

  const Document& document_;
  std::string_view bytes_;
  std::size_t done_ = 0;
  std::size_t values_ = 0;
};

bool is_message(const JsonValue& value) {
  return value.is_string() && (value.key == "message" || value.key == "defaultMessage");
}

// As browsers' extensions and FormatJS have it: all else in an entry is for translators.
bool has_described_messages(const JsonValue& root) {
  return std::ranges::all_of(root.children,
                             [](const JsonValue& entry) {
                               return entry.key.starts_with('$') || entry.key.starts_with('@') ||
                                      std::ranges::any_of(entry.children, is_message);
                             }) &&
         std::ranges::none_of(root.children, [](const JsonValue& entry) {
           return std::ranges::count(entry.children, "title", &JsonValue::key) > 0;
         });
}

class JsonReader {
 public:
  explicit JsonReader(Document& document) : document_(document) {
    static const Regex kEscapedOnly(R"(^(?=[\x00-\x7F]*+$)(?s:.*?)\\u(?!00[0-7]))");
    escapes_all_ = kEscapedOnly.occurs_in(document.text());
  }

  void read_root(const JsonValue& root) {
    if (!has_described_messages(root) || root.is_string()) return read(root);
    for (const JsonValue& entry : root.children) {
      for (const JsonValue& field : entry.children) {
        if (is_message(field)) read(field);
      }
    }
  }

 private:
  void read(const JsonValue& value) {
    if (value.key == "@@locale" && !document_.target_language().empty()) {
      std::string locale = document_.target_language();
      std::ranges::replace(locale, '-', '_');
      document_.edit(value.range, nlohmann::json(locale).dump());
    }
    // Flutter and MediaWiki keep notes under keys with an @.
    if (value.key.starts_with('@') || value.key == "$schema") return;
    if (has_letter(value.text)) read_string(value);
    for (const JsonValue& child : value.children) read(child);
  }

  void read_string(const JsonValue& value) {
    // Those of i18next, browsers' extensions, Vue I18n and Laravel. Others are protected anywhere.
    static const Regex kPlaceholder(
        R"(\$t\([^()]*\)|\$\w+\$|\$\d\b|@(?:\.\w+)?:[\w.]*\w|(?<![^\s("']):[a-z]\w+)");
    static const Regex kNumberedTag(R"(</?\d+/?>)");
    Passage fragments = split_at_tags(value.text, {0, value.text.size()}, kNumberedTag);
    for (Fragment& fragment : fragments) {
      if (!fragment.is_text()) fragment.text = std::exchange(fragment.markup, {}).of(value.text);
    }
    const std::size_t passage =
        document_.add(std::move(fragments), value.range.begin, &kPlaceholder);
    const bool has_quoted_braces = value.text.find("'{") != std::string::npos;
    document_.edit(value.range,
                   [=, escapes_all = escapes_all_](
                       const Document::Writer& writer) -> std::optional<std::string> {
                     // To ICU, the apostrophe of "l'{name}" would start a quote.
                     static const Regex kElision(R"((?<=\p{L})'(?=\{\w))");
                     if (writer.is_unchanged(passage)) return std::nullopt;
                     std::string text = writer.write(writer.translation(passage), &Fragment::text);
                     if (!has_quoted_braces) kElision.replace_all(text, "’");
                     return nlohmann::json(text).dump(-1, ' ', escapes_all,
                                                      nlohmann::json::error_handler_t::replace);
                   });
  }

  Document& document_;
  bool escapes_all_ = false;
};

// An array is one entry, since its items have no keys to be found by.
void add_json_entries(const JsonValue& group, const std::string& path,
                      std::vector<CatalogueEntry>& entries) {
  for (const JsonValue& member : group.children) {
    Checksum checksum;  // Whole paths would grow with the square of the depth.
    checksum.add(path + '/' + member.key);
    const bool is_group = member.is_object() && !member.children.empty();
    entries.push_back({checksum.hex(),
                       path,
                       {member.member_begin, member.range.end},
                       is_group,
                       member.text.empty() && member.children.empty() && member.range.size() == 2});
    if (is_group) add_json_entries(member, checksum.hex(), entries);
  }
}

std::vector<CatalogueEntry> json_entries(const Document& document) {
  const JsonTree tree(document);
  if (!tree.root.is_object())
    return {{.key = "all", .range = tree.root.range, .is_empty = tree.root.children.empty()}};
  std::vector<CatalogueEntry> entries;
  add_json_entries(tree.root, "", entries);
  return entries;
}

}  // namespace

const Catalogue kJsonCatalogue{.entries = json_entries, .separator = ","};

void read_json(Document& document) {
  document.decode();
  JsonReader(document).read_root(JsonTree(document).root);
}

}  // namespace onmt
