#include "onmt/document/formats/wrapping.h"

#include "onmt/text/regex.h"
#include "onmt/text/words.h"

namespace onmt {

Passage unwrapped(const Passage& passage) {
  // After a long line that is left open comes a small word, in no table, or the rest of a sentence.
  static const Regex kBreak(
      R"((?m)^.{29,}[\p{L}\p{N},)'"]\K ?\n)"
      R"((?: *(?=\p{Ll}{2})(?!.*\S  )|(?<=[\p{Ll},]\n)(?=\p{Lu}.*(?:\n.+)*?[.!?](?!\S))))");
  Passage result;
  for (Fragment rest : passage) {
    const std::string text = rest.text;
    std::size_t done = 0;
    for (const TextRange& found : kBreak.find_all(text)) {
      result.push_back(Fragment::of_text(text.substr(done, found.begin - done) + ' '));
      result.push_back({Fragment::Kind::wrap, std::string(found.of(text))});
      done = found.end;
    }
    rest.text.erase(0, done);
    result.push_back(std::move(rest));
  }
  return result;
}

Passage rewrapped(Passage translation) {
  const auto is_wrap = [](const Fragment& each) { return each.kind == Fragment::Kind::wrap; };
  const auto has_words = [](const Fragment& each) {
    return each.is_text() && !is_blank(each.text);
  };
  for (auto wrap = translation.begin();
       (wrap = std::find_if(wrap, translation.end(), is_wrap)) != translation.end(); ++wrap) {
    if (std::none_of(translation.begin(), wrap, has_words) || is_wrap(wrap[-1]) ||
        std::none_of(wrap, translation.end(), has_words)) {
      wrap->text.clear();
      continue;
    }
    if (wrap[-1].text.ends_with(' ')) wrap[-1].text.pop_back();
    if (wrap[1].text.starts_with(' ')) wrap[1].text.erase(0, 1);
  }
  return translation;
}

}  // namespace onmt
