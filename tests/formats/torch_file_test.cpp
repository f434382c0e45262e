#include "onmt/formats/torch_file.h"

#include "tests/formats/elements.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt {
namespace {

using namespace std::string_literals;
using testing::elements;
using ::testing::ElementsAre;
using testing::IsRefused;

class SavedByTorch : public ::testing::TestWithParam<std::string> {
 protected:
  const std::string bytes_ =
      testing::file_bytes(testing::source_path("tests/fixtures/torch/" + GetParam() + ".pt"));
};

TEST_P(SavedByTorch, TensorsKeepTheirTypesOffsetsAndStrides) {
  const TorchFile file(bytes_);
  const auto tensor = [&](std::string_view name) { return file.tensor(file.root()[name]); };
  EXPECT_EQ(tensor("grid").shape, (Shape{2, 3}));
  EXPECT_TRUE(tensor("grid").contiguous());
  EXPECT_THAT(elements<float>(tensor("transposed")), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(elements<float>(tensor("column")), ElementsAre(1, 4));
  EXPECT_THAT(elements<float>(tensor("parameter")), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(elements<std::int64_t>(tensor("scalar")), ElementsAre(-7));
  EXPECT_EQ(tensor("half").type, ElementType::float16);
  EXPECT_EQ(elements<std::uint16_t>(tensor("half"))[1], 0x3C00);
  EXPECT_EQ(tensor("brain").type, ElementType::bfloat16);
  EXPECT_EQ(elements<std::uint16_t>(tensor("brain"))[1], 0x3F80);
  EXPECT_EQ(tensor("empty").shape, (Shape{0, 3}));
}

TEST_P(SavedByTorch, TruncationIsRefused) {
  for (std::size_t size = 0; size < bytes_.size(); size += 7) {
    EXPECT_THROW(TorchFile(std::string_view(bytes_).substr(0, size)), InputError) << size;
  }
}

INSTANTIATE_TEST_SUITE_P(Forms, SavedByTorch,
                         ::testing::Values("zip", "zip64", "protocol4", "legacy"),
                         [](const auto& form) { return form.param; });

TEST(TensorView, NeverReachesOutsideItsStorage) {
  const std::string storage(16, 0);
  const auto view = [&](const Shape& shape, const Shape& strides, std::int64_t first) {
    return strided_view(ElementType::float32, shape, strides, first, storage);
  };
  EXPECT_EQ(view({2}, {2}, 1).bytes.size(), 12U);
  EXPECT_THROW(view({2}, {3}, 1), InputError);
  EXPECT_THROW(view({2}, {-1}, 1), InputError);
  EXPECT_THROW(view({2}, {1}, -1), InputError);
  EXPECT_THROW(view({3}, {1LL << 62}, 0), InputError);
  EXPECT_THROW(view({1LL << 40}, {0}, 0), InputError);
}

pickle::Document unpickle(std::string_view bytes) {
  ByteCursor cursor(bytes);
  return pickle::Document(cursor);
}

TEST(Pickle, ACallBecomesAnInertRecord) {
  const auto document = unpickle("\x80\2cbuiltins\nprint\n\x8c\5hello\x85R}\x8c\1xK\7sb.");
  EXPECT_EQ(document.root().class_name(), "builtins.print");
  EXPECT_EQ(document.root().arguments().at(0).text(), "hello");
  EXPECT_EQ(document.root()["x"].integer(), 7);
  EXPECT_TRUE(document.root()["y"]["z"].is_none());
  EXPECT_THAT([&] { document.root()["x"].text(); }, IsRefused("an integer where a string"));
}

TEST(Pickle, NumbersKeepTheirSignAndByteOrder) {
  const std::string bytes = "(J\xfe\xff\xff\xff\x8a\5\0\0\0\0\xffG\x3f\xf8\0\0\0\0\0\0t."s;
  const auto document = unpickle(bytes);
  EXPECT_EQ(document.root().at(0).integer(), -2);
  EXPECT_EQ(document.root().at(1).integer(), -(1LL << 32));
  EXPECT_EQ(document.root().at(2).real(), 1.5);
}

TEST(Pickle, CyclesAndGreatDepthAreHarmless) {
  const auto cycle = unpickle("]\x94h\0a."s);
  EXPECT_EQ(&cycle.root().at(0), &cycle.root());
  EXPECT_EQ(unpickle("N" + std::string(300'000, '\x85') + ".").values().size(), 300'001U);
}

TEST(Pickle, MalformedProgramsAreRefused) {
  for (const char* bytes :
       {".", "a.", "h\1.", "Nr\xff\xff\xff\x7f.", "}(Nu.", "NNa.", "N(0t.", "cos"}) {
    EXPECT_THROW(unpickle(bytes), InputError) << bytes;
  }
  EXPECT_THAT([] { unpickle(std::string(pickle::kMaxValues + 1, 'N')); }, IsRefused("limit"));
}

}  // namespace
}  // namespace onmt
