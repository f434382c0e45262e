#include <cstdlib>
#include <random>
#include "onmt/document/formats/markdown_tree.h"
#include "tests/document/support.h"

namespace onmt::testing {
namespace {

const DocumentOptions kMarkdown{.src_format = "markdown"};

// Each node's type and address, and the content of code, in no order.
Tokens elements_of(const std::string& markdown) {
  Tokens elements;
  const MarkdownTree tree = parse_markdown(markdown);
  for (cmark_node* node : all_nodes(tree)) {
    const std::string_view type = type_of(node);
    const char* address = cmark_node_get_url(node);
    if (type != "text" && type != "softbreak")
      elements.push_back(std::string(type)
                             .append(address != nullptr ? address : "")
                             .append(type.starts_with("code") ? literal_of(node) : ""));
  }
  std::ranges::sort(elements);
  return elements;
}

TEST(Markdown, OnlyTheTextChanges) {
  EXPECT_EQ(
      translated(
          "Run `make test` **now**.\n\n```sh\necho house\n```\n\n- Fruit\n    - Red _apples_\n\n"
          "> See the [house](a/b.md \"t\") at <https://e.org>\n> or ![a cat](c.png).\n\n    code\n",
          kMarkdown),
      "RUN `make test` **NOW**.\n\n```sh\necho house\n```\n\n- FRUIT\n    - RED _APPLES_\n\n"
      "> SEE THE [HOUSE](a/b.md \"t\") AT <https://e.org>\n> OR ![A CAT](c.png).\n\n    code\n");
}

TEST(Markdown, AWrappedSentenceIsReadWhole) {
  FakeModel model;
  EXPECT_EQ(translated("It would not\r\nclose the bridge.\r\n", kMarkdown, model),
            "IT WOULD NOT\r\nCLOSE THE BRIDGE.\r\n");
  EXPECT_THAT(model.seen, ElementsAre("It would not close the bridge."));
}

TEST(Markdown, TablesKeepTheirCells) {
  EXPECT_EQ(translated("Above\n| Name | `a\\|b` |\n|---|:-:|\n| red \\| blue | |\nlast | one\n",
                       kMarkdown),
            "ABOVE\n| NAME | `a\\|b` |\n|---|:-:|\n| RED \\| BLUE | |\nLAST | ONE\n");
}

TEST(Markdown, LinksStillLeadWhereTheyDid) {
  EXPECT_EQ(translated("[my home]: /h\nSee [my home] and [use](#first-use).\n\n## First use ##\n",
                       kMarkdown),
            "[my home]: /h\nSEE [MY HOME][my home] AND [USE](#first-use).\n\n## FIRST USE <a "
            "id=\"first-use\"></a> ##\n");
}

TEST(Markdown, FrontMatterKeepsAllButItsTitleAndDescription) {
  EXPECT_EQ(
      translated("---\nslug: home\ntitle: My home # note\ndescription: >\n  A small\n  "
                 "house\ntags: [a]\n---\nHi\n",
                 kMarkdown),
      "---\nslug: home\ntitle: MY HOME # note\ndescription: A SMALL HOUSE\ntags: [a]\n---\nHI\n");
  EXPECT_EQ(translated("+++\ntitle = 'Home'\n+++\n", kMarkdown, saying("a: \"b\"")),
            "+++\ntitle = \"a: \\\"b\\\"\"\n+++\n");
}

TEST(Markdown, ExtensionsAndHtmlSurvive) {
  EXPECT_EQ(translated("> [!NOTE]\n> Press <kbd>Esc</kbd> now[^n].\n\n- [x] Done\n\n[^n]: Two "
                       "words.\n\n<p align=\"center\">\n  Hello\n</p>\n",
                       kMarkdown),
            "> [!NOTE]\n> PRESS <kbd>Esc</kbd> NOW[^n].\n\n- [x] DONE\n\n[^n]: TWO WORDS.\n\n<p "
            "align=\"center\">\n  HELLO\n</p>\n");
}

TEST(Markdown, WhateverAModelWritesIsText) {
  const std::string source =
      "# Title here\n\nSome nice words\non two lines.\n\n| a cell | b |\n|-|-|\n";
  for (const char* reply : {"# x", "1. x", "- x", "> x", "*x* _y_ `z`", "[x](y)", "<b>x", "x | y",
                            "x\\", "---", "```x", "![x]"})
    EXPECT_EQ(elements_of(translated(source, kMarkdown, saying(reply))), elements_of(source))
        << reply;
}

// --gtest_shuffle tries other seeds.
TEST(Markdown, RandomTextKeepsItsBlocksAndAddresses) {
  static const Regex kEmphasis("^(?:emph|strong|strikethrough|html_inline)");
  const Tokens parts{"cat", "A dog", " ",    " ",       "\n",  "\n\n", "*",   "**",   "_",
                     "`x`", "[",     "](u)", "![",      "<b>", "</b>", "\\*", "&lt;", "- ",
                     "> ",  "# ",    "|",    "\n|-|\n", ". ",  "~~",   "1. "};
  std::mt19937 random(GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed()
                                              : 1);
  const auto firm_elements = [](const std::string& markdown) {
    Tokens elements = elements_of(markdown);
    std::erase_if(elements, [](const std::string& each) { return kEmphasis.occurs_in(each); });
    return elements;
  };
  for (int round = 0; round < 300; ++round) {
    std::string source;
    for (int count = 0; count < 12; ++count) source += parts[random() % parts.size()];
    const std::string result = translated(source, kMarkdown, FakeModel(backwards));
    ASSERT_EQ(firm_elements(result), firm_elements(source)) << source << "\n=====\n" << result;
  }
}

// ONMT_COMMONMARK_SPEC names the specification's spec.txt.
TEST(Markdown, EachOfCommonMarksExamplesKeepsItsTree) {
  const char* path = std::getenv("ONMT_COMMONMARK_SPEC");
  if (path == nullptr) GTEST_SKIP() << "ONMT_COMMONMARK_SPEC is not set";
  const std::string spec = file_bytes(path);
  const std::vector<TextRange> examples =
      Regex(R"((?ms)^`{32} example[^\n]*\n\K.*?(?=^\.$))").find_all(spec);
  EXPECT_GT(examples.size(), 600U);
  for (const TextRange& range : examples) {
    std::string example(range.of(spec));
    replace_all(example, "→", "\t");
    EXPECT_EQ(translated(example, {.src_format = "markdown", .verbatim = true}, identity()),
              example);
    FakeModel capitals;
    const ScoredText result = result_of(example, kMarkdown, capitals);
    EXPECT_EQ(elements_of(result.text), elements_of(example)) << example << result.text;
    for (const Notice& notice : result.notices)
      EXPECT_THAT(notice.message, ::testing::Not(HasSubstr("Markdown"))) << example;
  }
}

}  // namespace
}  // namespace onmt::testing
