#include "onmt/document/formats/tags.h"

#include "onmt/document/formats/markup_tree.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {

const Regex& markup_tag() {
  static const Regex kTag(kMarkupTag);
  return kTag;
}

bool is_html_block(std::string_view name) {
  static const Regex kBlock(
      R"(^(?:p|div|h[1-6]|[uod]l|li|d[dt]|t[dhr]|t(?:able|head|body|foot)|blockquote|section|article|title)$)");
  return kBlock.occurs_in(name);
}

Passage split_at_tags(std::string_view text, TextRange range, const Regex& tag, TagNames names) {
  static const Regex kName(R"(^</?([\w:-]+))");
  static const Regex kPlaceholder(
      R"((?i)^<(?!(?:[abipqsuv]|hr|li|ul|ol|dd|dt|td|th|tr|em|h\d|div|span|font|strong|wbr)>)[\w.-]+>$)");
  Passage fragments;
  std::vector<std::pair<std::string, std::size_t>> open;  // A name, and its fragment.
  std::size_t done = range.begin;
  const auto add_text = [&](std::size_t end) {
    if (done < end)
      fragments.push_back(Fragment::of_text(std::string(TextRange{done, end}.of(text))));
  };
  for (const TextRange& match : tag.find_all(range.of(text))) {
    const TextRange found = match.shifted(range.begin);
    add_text(found.begin);
    done = found.end;
    fragments.push_back(Fragment::of_markup(Fragment::Kind::point, found));
    const std::string_view written = found.of(text);
    const std::vector<TextRange> groups = kName.find(written);
    if (groups.empty()) continue;
    const std::string name = case_folded(groups[1].of(written));
    if (written.ends_with("/>") || name == "br") continue;
    const bool is_block = names == TagNames::html && is_html_block(name);
    if (is_block) fragments.back().kind = Fragment::Kind::separator;
    if (!written.starts_with("</")) {
      if (std::ssize(open) < kMostNestedElements) open.emplace_back(name, fragments.size() - 1);
      if (kPlaceholder.occurs_in(written)) fragments.back().kind = Fragment::Kind::object;
      continue;
    }
    const auto partner = std::find_if(open.rbegin(), open.rend(),
                                      [&](const auto& each) { return each.first == name; });
    if (partner == open.rend()) continue;
    const std::size_t first = partner->second;
    open.erase(std::prev(partner.base()), open.end());
    const bool is_code =
        names == TagNames::html && (name == "code" || name == "kbd" || name == "samp");
    if (holds_native_code(name) || is_code) {
      fragments[first] =
          Fragment::of_markup(is_code ? Fragment::Kind::object : Fragment::Kind::point,
                              {fragments[first].markup.begin, found.end});
      fragments.resize(first + 1);
    } else if (is_block) {
      fragments[first].kind = Fragment::Kind::separator;
    } else {
      fragments[first].kind = Fragment::Kind::open;
      fragments.back().kind = Fragment::Kind::close;
    }
  }
  add_text(range.end);
  return fragments;
}

void decode_references(Passage& passage) {
  for (Fragment& fragment : passage) {
    if (fragment.text.find('&') == std::string::npos) continue;
    static const Regex kBare(R"(&(?!#?\w+;))");  // HTML would also decode the &copy of a URL.
    kBare.replace_all(fragment.text, "&amp;");
    replace_all(fragment.text, "<", "&lt;");
    // The parser would skip white space at the start.
    fragment.text = parse_html(Document({}, "<p>" + fragment.text)).children.at(0).all_text();
  }
}

std::string escape_text(const Fragment& fragment) {
  static const Regex kForbidden(R"([\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}])");
  std::string text = fragment.text;
  replace_all(text, "&", "&amp;");
  replace_all(text, "<", "&lt;");
  replace_all(text, ">", "&gt;");
  kForbidden.replace_all(text, "\uFFFD");
  return text;
}

std::string escape_attribute(const Fragment& fragment) {
  std::string text = escape_text(fragment);
  replace_all(text, "\"", "&quot;");
  return text;
}

}  // namespace onmt
