#include "tests/data/support.h"

namespace onmt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::is_refused;

class Tables : public testing::DataTest {
 protected:
  // Each as "line: source|target".
  Tokens pairs(const std::string& bytes, const std::string& settings = "") {
    configure(
        fmt::format("data: {{a: {{path_tsv: '{}', {}}}}}", dir.write("a.tsv", bytes), settings))
        .throw_errors();
    said = testing::log_of([&] { dataset.emplace(options); });
    const Corpus& corpus = dataset->training.front();
    Tokens found;
    for (std::int64_t i = 0; i < corpus.size(); ++i) {
      const RawPair pair = corpus.read(i);
      found.push_back(fmt::format("{}: {}|{}", corpus.location(i, Side::src).line, pair.text.src,
                                  pair.text.tgt));
    }
    return found;
  }

  std::string said;
};

TEST_F(Tables, FromASpreadsheetLoseTheirHeaderAndQuotes) {
  EXPECT_THAT(
      pairs("French\tEnglish (UK)\r\n\"Il dit \"\"oui\"\".\"\t\"He says \"\"yes\"\".\"\r\n"
            "\"Un\ndeux\"\t\"One\n\ntwo\"\r\nFin\t\"The\tend\"\r\n"),
      ElementsAre("2: Il dit \"oui\".|He says \"yes\".", "3: Un deux|One  two", "7: Fin|The\tend"));
  EXPECT_THAT(said, HasSubstr("a.tsv:1: this line is taken for a header"));
  EXPECT_THAT(said, HasSubstr("a.tsv:2: cells are quoted"));
  EXPECT_THAT(pairs("Our memory\t\n\t\nen-GB\tde_DE\nYes\tJa\n"), ElementsAre("4: Yes|Ja"));
  EXPECT_THAT(said, HasSubstr("the source under 'en-GB' and the target under 'de_DE'"));
  EXPECT_THAT(pairs("a\tb\t\t\nc\td\ne\tf\tg\n"), ElementsAre("1: a|b", "2: c|d", "3: e\tf\tg|"));
}

// Written as RFC 4180 has it, with tabs.
TEST_F(Tables, GiveBackAnyCellsThatWereExported) {
  const Tokens parts = {"a", "ü", " ", "\"", "\t", "\n", ","};
  for (int seed = 0; seed < 60; ++seed) {
    RandomStream random(seed);
    std::string bytes;
    std::vector<Sided<std::string>> rows(1 + random.below(8));
    for (Sided<std::string>& row : rows) {
      for (const Side side : kSides) {
        row[side] = &row == &rows.back() ? "x\"" : "x";
        for (auto left = random.below(5); left > 0; --left) row[side] += parts[random.below(7)];
        std::string cell = row[side];
        replace_all(cell, "\"", "\"\"");
        bytes += cell.find_first_of("\"\t\n") == std::string::npos ? cell : '"' + cell + '"';
        bytes += side == Side::src ? "\t" : "\n";
        replace_all(row[side], "\n", " ");
      }
    }
    ASSERT_EQ(pairs(bytes).size(), rows.size()) << bytes;
    for (int i = 0; i < std::ssize(rows); ++i)
      EXPECT_EQ(dataset->training[0].read(i).text, rows[i]);
  }
}

TEST_F(Tables, ThatArePlainKeepTheirQuotesAndFirstLine) {
  EXPECT_THAT(pairs("It is\tEs ist\n\"Go,\" he said.\t\"Geh\", sagte er.\n"),
              ElementsAre("1: It is|Es ist", "2: \"Go,\" he said.|\"Geh\", sagte er."));
  EXPECT_THAT(pairs("\"I begin\tIch beginne\nand end.\"\tund ende.\n"),
              ElementsAre("1: \"I begin|Ich beginne", "2: and end.\"|und ende."));
  EXPECT_THAT(pairs("a\t\"never closed\nb\tc\n"), ElementsAre("1: a|\"never closed", "2: b|c"));
  EXPECT_THAT(pairs("\"Go.\"\t\"Geh.\"\nb\tc\n"), ElementsAre("1: \"Go.\"|\"Geh.\"", "2: b|c"));
  EXPECT_THAT(said, HasSubstr("a.tsv:1: quotes are read as text"));
}

TEST_F(Tables, FollowTheConfigOverTheirLooks) {
  const std::string bytes = "source\ttarget\n\"a \"\"b\"\"\"\t\"c\"\n";
  EXPECT_THAT(pairs(bytes, "tsv_header: false, tsv_quotes: false"),
              ElementsAre("1: source|target", "2: \"a \"\"b\"\"\"|\"c\""));
  EXPECT_THAT(pairs("left\tright\n\"a\"\tb\n", "tsv_header: true, tsv_quotes: true"),
              ElementsAre("2: a|b"));
  EXPECT_THAT([&] { pairs("a\tb\n\"c\td\n", "tsv_quotes: true"); },
              is_refused("a.tsv:2: a cell's"));
  EXPECT_THAT([&] { pairs("source\ttarget\n"); }, is_refused("only a header"));
}

TEST_F(Tables, HaveTheirColumnsChosenByHeadingOrNumber) {
  const std::string bytes = "id\tGerman\tEnglish\n7\tJa\tYes\n";
  EXPECT_THAT([&] { pairs(bytes); }, is_refused("tsv_columns"));
  EXPECT_THAT(pairs(bytes, "tsv_columns: [english, German]"), ElementsAre("2: Yes|Ja"));
  const std::uint64_t fingerprint = dataset->training[0].fingerprint();
  EXPECT_THAT(pairs(bytes, "tsv_columns: [2, 3]"), ElementsAre("2: Ja|Yes"));
  EXPECT_NE(dataset->training[0].fingerprint(), fingerprint);
  EXPECT_THAT(pairs("7\tJa\tYes\n", "tsv_columns: [3, 2]"), ElementsAre("1: Yes|Ja"));
  EXPECT_THAT(
      [&] { pairs(bytes, "tsv_columns: [French, 2]"); },
      is_refused("a.tsv:1: tsv_columns names 'French', but the header is 'id, German, English'"));
  EXPECT_THAT([&] { pairs(bytes, "tsv_columns: [2, 4]"); }, is_refused("lack a column"));
  EXPECT_THAT([&] { pairs(bytes, "tsv_columns: [2]"); }, is_refused("must name two"));
}

TEST_F(Tables, MayBeCsvIfTheNameSaysSo) {
  for (const char* bytes : {"en,de\n\"Yes, \"\"sir\"\"\",Ja; gern\n",
                            "en;de\r\n\"Yes, \"\"sir\"\"\";\"Ja; gern\"\r\n"}) {
    configure(fmt::format("data: {{a: {{path_tsv: '{}'}}}}", dir.write("a.csv", bytes)))
        .throw_errors();
    const Dataset read(options);
    ASSERT_EQ(read.training.front().size(), 1);
    EXPECT_EQ(read.training.front().read(0).text, (Sided<std::string>{"Yes, \"sir\"", "Ja; gern"}));
  }
}

TEST_F(Tables, AHeaderThatHasTheSidesReversedTurnsThemRound) {
  EXPECT_THAT(pairs("target\tsource\nJa\tYes\n"), ElementsAre("2: Yes|Ja"));
  EXPECT_THAT(pairs("German\tEnglish\nJa\tYes\n", "src_lang: en, tgt_lang: de"),
              ElementsAre("2: Yes|Ja"));
  EXPECT_THAT(pairs("German\tEnglish\nJa\tYes\n"), ElementsAre("2: Ja|Yes"));
}

}  // namespace
}  // namespace onmt
