#include <sys/stat.h>
#include <zlib.h>

#include <fstream>
#include <thread>

#include "tests/data/support.h"

namespace onmt {
namespace {

using namespace std::string_literals;
using testing::as_file;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::is_refused;

using CorpusFiles = testing::DataTest;
using DataSection = testing::DataTest;

std::string write_gzip(const std::string& path, const std::string& bytes) {
  gzFile file = gzopen(path.c_str(), "wb1");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return path;
}

void expect_lines(const IndexedFile& file, const Tokens& lines) {
  ASSERT_EQ(file.size(), lines.size());
  for (auto i = file.size(); i-- > 0;) {
    const bool fits = lines[i].size() <= kMaxLineBytes;
    ASSERT_TRUE(file.line(i) == (fits ? std::optional(lines[i]) : std::nullopt)) << "line " << i;
  }
}

TEST_F(CorpusFiles, EveryFormGivesTheCleanFilesLinesAndFingerprint) {
  Tokens lines(900);
  for (int i = 0; i < 900; ++i) lines[i] = std::string(i % 37, 'a') + std::to_string(i);
  const std::string clean = as_file(lines);
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  const std::string pipe = dir / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::jthread writer([&] { std::ofstream(pipe) << clean; });

  const IndexedFile expected(dir.write("clean", clean));
  for (const std::string& path :
       {pipe, dir / "clean", dir.write("crlf, with ü", "\ufeff" + join(lines, "\r\n")),
        dir.write("utf16", utf16), write_gzip(dir / "zipped", clean)}) {
    const IndexedFile file(path);
    expect_lines(file, lines);
    EXPECT_EQ(file.fingerprint(), expected.fingerprint()) << path;
  }
  std::swap(lines[3], lines[4]);
  EXPECT_NE(IndexedFile(dir.write("swapped", as_file(lines))).fingerprint(),
            expected.fingerprint());
}

TEST_F(CorpusFiles, OnlyLineFeedsEndLinesAndHugeOnesShiftNothing) {
  const Tokens lines = {"first",
                        "a\rb",
                        "c\u2028d\u2029\xc2\x85",
                        std::string(kMaxLineBytes - 3, 'x') + "😀",
                        "\v\f\0e"s,
                        std::string(kMaxLineBytes, 'y'),
                        "",
                        "last but one",
                        std::string(3 * kMaxLineBytes, 'z')};
  expect_lines(IndexedFile(dir.write("plain", join(lines, "\n"))), lines);
  expect_lines(IndexedFile(write_gzip(dir / "zipped", as_file(lines))), lines);
}

TEST_F(CorpusFiles, IndexIsUnderHalfAPercentOfTheText) {
  const std::string bytes = as_file(testing::babble(20'000));
  EXPECT_LT(IndexedFile(dir.write("text", bytes)).index_bytes(), std::ssize(bytes) / 200);
}

TEST_F(CorpusFiles, UnequalSidesAndEmptyOrMissingFilesAreRefusedTogether) {
  add("a", "1\n2\n3\n", "1\n2");
  add("b", "", "");
  add("c", "1", "1").path.tgt = dir / "absent";
  for (const char* part : {"a.src has 3 lines but", "a.tgt has 2", "b.src: the file is empty"}) {
    EXPECT_THAT([&] { Dataset{options}; }, is_refused(part));
  }
  EXPECT_THAT([&] { Dataset{options}; }, is_refused("absent"));
}

TEST_F(CorpusFiles, BlankLinesAtTheEndOfOneSideGiveTheCleanCorpus) {
  add("clean", "1\n\n3\n", "1\n2\n3\n");
  add("padded", "1\n\n3\n\n \r\n", "1\n2\n3\n\n");
  add("even", "1\n\n", "1\n\n");
  const Dataset read(options);
  EXPECT_EQ(read.training[1].size(), 3);
  EXPECT_EQ(read.training[1].fingerprint(), read.training[0].fingerprint());
  EXPECT_EQ(read.training[2].size(), 2);

  options.corpora.clear();
  options.skip_empty_level = SkipEmptyLevel::error;
  add("aligned", "a\nb\n\n", "a\nb\n").path_align = dir.write("links", "0-0\n\n\n\n");
  EXPECT_EQ(Dataset(options, true).training[0].size(), 2);
  add("shifted", "1\n2\n3\n\n", "1\n3\n\n");
  EXPECT_THAT([&] { Dataset{options}; }, is_refused("shifted.src has 4 lines but"));
}

TEST_F(CorpusFiles, AnEditIsNoticedEvenIfNoLineEndMoves) {
  Tokens lines(3000);
  for (int i = 0; i < 3000; ++i) lines[i] = fmt::format("line {:04}", i);
  const std::string path = dir.write("text", as_file(lines));
  const IndexedFile file(path);
  const auto overwrite = [&](const std::string& bytes) { std::ofstream(path) << bytes; };
  overwrite(as_file(lines) + "appended\n");
  expect_lines(file, lines);

  std::swap(lines[1500], lines[1501]);
  overwrite(as_file(lines));
  EXPECT_THAT([&] { file.line(1500); }, is_refused("text:1501: the file has changed"));
  overwrite("");
  EXPECT_THAT([&] { file.line(2999); }, is_refused("text:3000: the file has changed"));
}

TEST_F(CorpusFiles, OneWriterMayFeedAllPipesInAnyOrder) {
  const Tokens lines = testing::babble(10'000);
  for (const char* name : {"src", "tgt"}) ASSERT_EQ(mkfifo((dir / name).c_str(), 0600), 0);
  options.corpora = {{.name = "a", .path = {dir / "src", dir / "tgt"}}};
  for (const bool alternates : {false, true}) {
    const std::jthread writer([&] {
      std::ofstream tgt(dir / "tgt");
      if (!alternates) tgt << as_file(lines) << std::flush;
      std::ofstream src(dir / "src");
      for (const std::string& line : lines) {
        src << line << '\n';
        if (alternates) tgt << line << '\n';
      }
    });
    const Dataset read(options);
    ASSERT_EQ(read.training[0].size(), lines.size());
    EXPECT_EQ(read.training[0].read(9999).text, (Sided<std::string>{lines.back(), lines.back()}));
  }
}

TEST_F(CorpusFiles, NulsAndMarkersAreNamed) {
  add("a", "a\nb\0c\nd\n"s, "a\nb <i>\nc </s>\n");
  const std::string said = testing::log_of([&] { dataset.emplace(options); });
  EXPECT_THAT(said, HasSubstr("a.src:2: 1 of 3 lines, starting with this one, hold a NUL"));
  EXPECT_THAT(said, HasSubstr("a.tgt:3: 1 of 3 lines, starting with this one, spell <s>"));
}

TEST_F(CorpusFiles, CommonInvalidUtf8MeansTheWrongEncoding) {
  Tokens lines(100, "gut");
  for (int i = 9; i < 100; i += 10) lines[i] = "sch\xf6n";
  add("a", as_file(Tokens(100, "good")), as_file(lines));
  EXPECT_THAT([&] { Dataset{options}; }, is_refused("a.tgt:10: 10 of 100 lines"));
  EXPECT_THAT([&] { Dataset{options}; }, is_refused("iconv -f cp1252"));
}

TEST_F(CorpusFiles, EmptySideCanBeMadeAnError) {
  add("a", "1\n2\n", "1\n \t\n");
  options.skip_empty_level = SkipEmptyLevel::error;
  EXPECT_THAT([&] { Dataset{options}; }, is_refused("a.tgt:2"));
}

TEST_F(CorpusFiles, OneFileCanHoldBothSides) {
  options.corpora = {{.name = "a", .path_tsv = dir.write("a.tsv", "a b\tc\nd\n\te\nf\tg\th\n")}};
  const Corpus corpus = Dataset(options).training.front();
  EXPECT_EQ(corpus.read(0).text, (Sided<std::string>{"a b", "c"}));
  EXPECT_EQ(corpus.read(1).fault, Drop::not_two_columns);
  EXPECT_EQ(corpus.read(2).fault, Drop::empty);
  EXPECT_EQ(corpus.read(3).fault, Drop::not_two_columns);
  dir.write("a.tsv", "a\tb\tlicence\nc\td\tlicence\n");
  EXPECT_THAT([&] { Dataset{options}; }, is_refused("a.tsv:1: 2 of 2 lines"));
}

TEST_F(DataSection, IsReadAndWrittenBack) {
  const Problems problems = configure(R"(
transforms: [sentencepiece, filtertoolong]
data:
  news: {path_src: a, path_tgt: b, weight: 0.5}
  tagged: {path_tsv: c, transforms: [prefix], src_prefix: "<de>"}
  valid: {path_src: d, path_tgt: e, transforms: []})");
  ASSERT_THAT(problems.errors(), ElementsAre());
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(options.corpora.size(), 3);
    EXPECT_EQ(options.corpora[0].weight, 0.5);
    EXPECT_EQ(options.steps_of(options.corpora[0]).transforms.size(), 2);
    EXPECT_EQ(options.steps_of(options.corpora[1]), (Steps{{TransformKind::prefix}, {"<de>", ""}}));
    EXPECT_EQ(options.steps_of(options.corpora[2]), Steps());
    OptionSet declared;
    options.describe(declared);
    const OptionValues values = declared.values();
    options.corpora.clear();
    declared.assign(values);
  }
}

TEST_F(DataSection, MistakesAreNamedWithTheirLines) {
  const Problems problems = configure(R"(data:
  a:
    path_src: a
    wieght: 2
    transforms: [bart]
    comment: from the web)");
  EXPECT_THAT(problems.errors(), ElementsAre(AllOf(HasSubstr("run.yaml:4"), HasSubstr("weight")),
                                             AllOf(HasSubstr("run.yaml:5"), HasSubstr("bart")),
                                             HasSubstr("run.yaml:2: corpus 'a' needs both")));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("run.yaml:6")));
  EXPECT_THAT(configure("data: data/demo").errors(), ElementsAre(HasSubstr("path_src")));
}

TEST_F(DataSection, SettingsWithoutEffectAndUnusableAlignmentsAreReported) {
  configure("data: {a: {path_tsv: a, path_align: b, tgt_prefix: x, transforms: [tokendrop]}}");
  Problems plain;
  options.check(plain);
  EXPECT_THAT(plain.warnings(), ElementsAre(HasSubstr("path_align"), HasSubstr("prefix")));
  Problems aligned;
  options.check(aligned, true);
  EXPECT_THAT(aligned.errors(), ElementsAre(HasSubstr("would not survive")));
}

TEST_F(DataSection, LongestPairAllowsForWhatFollowsTheFilter) {
  configure("data: {a: {path_tsv: a, src_prefix: x y}}");
  EXPECT_EQ(options.longest(Side::src), std::nullopt);
  configure("{transforms: [filtertoolong, prefix], tgt_seq_length: 50}");
  EXPECT_EQ(options.longest(Side::src), 194);
  EXPECT_EQ(options.longest(Side::tgt), 48);
  configure("{transforms: [filtertoolong, bpe], src_seq_length_trunc: 30}");
  EXPECT_EQ(options.longest(Side::src), 30);
  EXPECT_EQ(options.longest(Side::tgt), std::nullopt);
}

}  // namespace
}  // namespace onmt
