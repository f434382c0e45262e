#include <gmock/gmock.h>

#include "onmt/formats/bytes.h"
#include "onmt/formats/ctranslate2.h"
#include "onmt/report/heat_map.h"
#include "onmt/report/tensorboard.h"
#include "tests/support/files.h"

namespace onmt {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(CTranslate2Writer, LaysOutVariablesThenAliases) {
  const testing::TempDir folder;
  CTranslate2Writer writer(folder / "model.bin");
  writer.add("w", ElementType::float16, {1, 2}, "wxyz");
  writer.add_scalar("h", std::int16_t{8});
  writer.add_alias("v", "w");
  writer.commit();
  EXPECT_EQ(testing::file_bytes(folder / "model.bin"),
            "\6\0\0\0\x10\0TransformerSpec\0\7\0\0\0\2\0\0\0"
            "\2\0w\0\2\1\0\0\0\2\0\0\0\4\4\0\0\0wxyz"
            "\2\0h\0\0\2\2\0\0\0\x08\0"
            "\1\0\0\0\2\0v\0\2\0w\0"s);
}

TEST(TensorBoardWriter, RecordsMatchThoseOfTensorBoard) {
  const testing::TempDir folder;
  TensorBoardWriter writer(folder / "logs");
  writer.add_scalar("valid/ppl", 1.5, 300);
  const std::string bytes = testing::file_bytes(writer.path());
  ByteCursor file(bytes);
  constexpr int kWallTimeBytes = 9;
  EXPECT_EQ(file.take(12), "\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22"s);  // A length and its checksum.
  EXPECT_EQ(file.skip(kWallTimeBytes).take(15), "\x1a\rbrain.Event:2");
  EXPECT_EQ(file.skip(4).read<std::uint64_t>(), 32U);
  EXPECT_EQ(file.skip(4 + kWallTimeBytes).take(23),
            "\x10\xac\2*\x12\n\x10\n\tvalid/ppl\x15\0\0\xc0?"s);
  EXPECT_EQ(file.rest().size(), 4U);
}

TEST(HeatMap, CellsFollowTheWeightsAndTokensStayText) {
  const std::vector<std::string> source{"<b>", "a&b\1"};
  const std::vector<std::string> target{"\xff"};
  const std::string svg = heat_map_svg(source, target, std::vector{0.0F, 0.75F});
  EXPECT_THAT(svg, HasSubstr(R"(<rect x="22" y="0")"));
  EXPECT_THAT(svg, HasSubstr(R"(opacity="0.750")"));
  EXPECT_THAT(svg, Not(HasSubstr(R"(<rect x="0")")));
  EXPECT_THAT(svg, HasSubstr(">&#60;b&#62;<"));
  EXPECT_THAT(svg, HasSubstr(">a&#38;b␁<"));
  EXPECT_THAT(svg, HasSubstr(">\uFFFD<"));
}

}  // namespace
}  // namespace onmt
