#pragma once

#include "onmt/document/passage.h"
#include "onmt/text/regex.h"
#include "onmt/text/words.h"

// Tags within text that need not be well-formed: a line, a message or a subtitle.
namespace onmt {

// Matches an XML or HTML tag, or a comment.
inline constexpr std::string_view kMarkupTag =
    R"((?<![\d%])%<\w+>(*SKIP)(*FAIL)|)"  // A placeholder of C or Ruby.
    R"(</?[\p{L}_][\w:.-]*+(?:\s++[\w:.@-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>"']++))?)*+\s*+/?>)"
    R"(|<!--(?:(?!<!--).)*?-->)";
const Regex& markup_tag();

// The fragments of this part of the text. A tag that has no partner is a point, or if it is a bare
// word such as <file>, an object. So are those that are nested too deep to be paired.
// Unless the names are a user's own, HTML's blocks end sentences, and its code is an object.
enum class TagNames { html, own };
Passage split_at_tags(std::string_view text, TextRange range, const Regex& tag,
                      TagNames names = TagNames::html);

bool is_html_block(std::string_view name);

// What the elements of an XML text mean for its sentences.
struct TagRoles {
  // `fragments` are those of `bytes`.
  Passage applied_to(const Passage& fragments, std::string_view bytes) const;
  bool operator==(const TagRoles&) const = default;

  Tokens ignored;  // Each is a word of its sentence, and stays as it is.
  Tokens splitting;
  Tokens non_splitting;
  bool finds_outline = true;  // Whether elements without text around them end sentences too.
};

// Turns &amp;, &#228; and HTML's other references into their characters.
void decode_references(Passage& passage);

// For XML and HTML. Control characters, which XML forbids, become U+FFFD.
std::string escape_text(const Fragment& fragment);
std::string escape_attribute(const Fragment& fragment);

}  // namespace onmt
