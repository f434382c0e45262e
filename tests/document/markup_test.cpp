#include <fmt/format.h>

#include <random>
#include <set>

#include "onmt/document/formats/markup_tree.h"
#include "tests/document/support.h"

namespace onmt::testing {
namespace {

const DocumentOptions kTags{.inline_tags = true};
const DocumentOptions kAllSpans{.protect = {SpanKind::all}};

TEST(InlineTags, FollowTheirWords) {
  FakeModel model(backwards);
  EXPECT_EQ(translated(R"(<a href="x">one <b>two</b></a> three <i>four</i>)", kTags, model),
            R"(<i>FOUR</i> THREE <a href="x"><b>TWO</b> ONE</a>)");
  EXPECT_THAT(model.seen, ElementsAre("one two three four"));
  EXPECT_EQ(translated(R"((1)<x id="1"/>Go <br/>on<g> </g>)", kTags),
            R"((1)<x id="1"/>GO <br/>ON<g> </g>)");
}

TEST(InlineTags, TextStaysText) {
  FakeModel model = saying("<script> & \x01");
  EXPECT_EQ(translated("<b>R&amp;D &auml; a<b</b>", {.verbatim = true, .inline_tags = true}, model),
            "<b>&lt;script&gt; &amp; \uFFFD</b>");
  EXPECT_THAT(model.seen, ElementsAre("R&D ä a<b"));
}

// Each element's attribute with its parent's.
void list_elements(const MarkupNode& parent, std::multiset<std::string>& found) {
  for (const MarkupNode& child : parent.children) {
    if (child.kind != MarkupNode::Kind::element) continue;
    found.insert(fmt::format("{} in {}", child.attribute("id"), parent.attribute("id")));
    list_elements(child, found);
  }
}

std::string random_markup(std::mt19937& random, int depth, int& id) {
  const Tokens texts{"a ", "cat", " sat", ". It ", ", ", "dog ", " ", "猫", "%s", " 12 ", "🙂"};
  std::string text;
  for (unsigned count = random() % 5; count > 0; --count) {
    const unsigned kind = depth > 0 ? random() % 5 : 2;
    const int own = ++id;
    text += kind == 0 ? fmt::format(R"(<x id="{}"/>)", own)
            : kind == 1
                ? fmt::format(R"(<g id="{}">{}</g>)", own, random_markup(random, depth - 1, id))
                : texts[random() % texts.size()];
  }
  return text;
}

TEST(InlineTags, AnyTranslationHasEachElementOnceAndInItsParent) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 1500; ++trial) {
    int id = 0;
    const std::string source = random_markup(random, 3, id) + random_markup(random, 3, id);
    FakeModel model =
        trial % 3 == 0 ? FakeModel(backwards) : saying(trial % 3 == 1 ? "" : "Nein, 12.");
    DocumentOptions options{.split_sentences = trial % 2 == 0, .inline_tags = true};
    if (trial % 5 < 3) options.protect = {SpanKind::all};
    const std::string result = translated(source, options, model);
    SCOPED_TRACE(fmt::format("{} -> {}", source, result));
    Sided<std::multiset<std::string>> elements;
    list_elements(parse_xml(Document({}, "<r>" + source + "</r>")), elements.src);
    list_elements(parse_xml(Document({}, "<r>" + result + "</r>")), elements.tgt);
    ASSERT_EQ(elements.src, elements.tgt);
    for (const char* span : {"%s", "🙂"}) {
      const Regex regex(span);
      if (!options.protect.empty())
        ASSERT_EQ(regex.find_all(result).size(), regex.find_all(source).size());
    }
  }
}

TEST(ProtectedSpans, AreFoundByKind) {
  const std::string text =
      "%s %1$d %(n)s %5.2f %% 50% of {a} {{b}} ${c} (http://x.org/a_(b)?c=1). www.x.org, "
      "a.b@x.org. 1,000.5 👨‍👩‍👧 SKU-12";
  Tokens found;
  for (const ProtectedSpan& span : Protection({SpanKind::all}, {R"(SKU-\d)"}).find(text))
    found.emplace_back(span.range.of(text));
  EXPECT_THAT(found, ElementsAre("%s", "%1$d", "%(n)s", "%5.2f", "%%", "50", "{a}", "{{b}}", "${c}",
                                 "http://x.org/a_(b)?c=1", "www.x.org", "a.b@x.org", "1,000.5",
                                 "👨‍👩‍👧", "SKU-12"));
  EXPECT_THAT([] { Protection({}, {"(a"}); }, IsRefused("protect_pattern '(a'"));
}

TEST(ProtectedSpans, TakeTheirStandInsPlace) {
  FakeModel model(backwards);
  EXPECT_EQ(translated("see www.a.org or {name} 🙂", kAllSpans, model),
            "{name} OR www.a.org SEE 🙂");
  EXPECT_THAT(model.seen, ElementsAre("see X1 or X2"));
}

TEST(ProtectedSpans, ComeOutOnceWhateverTheModelDoes) {
  FakeModel garbles = saying("Es sind 43 Hunde.");
  garbles.origins = {{"43", "48213"}, {"Hunde", "dogs"}};
  EXPECT_EQ(translated("There are 48213 dogs.", kAllSpans, garbles), "Es sind 48213 Hunde.");
  EXPECT_EQ(translated("open {file} now", kAllSpans, saying("open now")), "open {file} now");
  EXPECT_EQ(translated("open {file}", kAllSpans, saying("X1 auf X1")), "{file} auf");
  EXPECT_EQ(translated("%s: %d", kAllSpans, saying("invented")), "%s: %d");
}

TEST(ProtectedSpans, NeighboursDoNotRunTogether) {
  for (const std::string text :
       {"%d.%02d", "%s%d", "{a}5", "1.%d", "X5", "%d%%", "%10", "%L3", "%1$*2$d", "%(a-b)s"})
    EXPECT_EQ(translated("is " + text + " big", kAllSpans), "IS " + text + " BIG");
  EXPECT_EQ(
      translated("a http://x.org/?a&copy=2", {.inline_tags = true, .protect = {SpanKind::urls}}),
      "A http://x.org/?a&amp;copy=2");
}

TEST(ProtectedSpans, UnnumberedOnesKeepTheirOrder) {
  EXPECT_EQ(translated("%s has %d", kAllSpans, FakeModel(backwards)), "%s HAS %d");
  EXPECT_EQ(translated("%1$s has %2$d", kAllSpans, FakeModel(backwards)), "%2$d HAS %1$s");
}

}  // namespace
}  // namespace onmt::testing
