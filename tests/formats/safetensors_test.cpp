#include "onmt/formats/safetensors.h"

#include "onmt/base/random.h"
#include "onmt/formats/bytes.h"
#include "tests/formats/elements.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt {
namespace {

using namespace std::string_literals;
using testing::elements;
using ::testing::ElementsAre;
using testing::file_bytes;
using testing::IsRefused;

class Safetensors : public ::testing::Test {
 protected:
  std::string small_file() {
    SafetensorsWriter writer(path_, {{"w", ElementType::int16, {2, 2}}}, {{"step", "7"}});
    writer.append("12345678");
    writer.commit();
    return file_bytes(path_);
  }

  auto loading(std::string_view bytes) {
    return [path = folder_.write("damaged.safetensors", bytes)] { SafetensorsFile(path).verify(); };
  }

  testing::TempDir folder_;
  const std::string path_ = folder_ / "model.safetensors";
};

TEST_F(Safetensors, AnyTensorsSurviveInPiecesOfAnySize) {
  for (int seed = 0; seed < 30; ++seed) {
    RandomStream random(seed);
    std::vector<TensorDeclaration> declared;
    std::string data;
    for (auto count = random.below(8); count > 0; --count) {
      Shape shape(random.below(4));
      for (auto& size : shape) size = random.below(9);
      const auto type =
          static_cast<ElementType>(random.below(static_cast<int>(ElementType::boolean) + 1));
      declared.push_back({"\"ü\\ " + std::to_string(count), type, shape});
      data.resize(data.size() + byte_count(type, shape));
    }
    for (char& byte : data) byte = static_cast<char>(random.next());
    const std::string note = R"("checksum":"xxh3:)" + "\n\0語"s;
    SafetensorsWriter writer(path_, declared, {{"a note", note}});
    for (ByteCursor rest(data); !rest.rest().empty();) {
      writer.append(rest.take(1 + random.below(std::ssize(rest.rest()))));
    }
    writer.commit();

    const SafetensorsFile file(path_);
    file.verify();
    EXPECT_EQ(file.metadata().at("a note"), note);
    ASSERT_EQ(file.tensors().size(), declared.size());
    ByteCursor expected(data);
    for (const auto& [name, type, shape] : declared) {
      const TensorView* tensor = find_tensor(file.tensors(), name);
      ASSERT_NE(tensor, nullptr);
      EXPECT_EQ(tensor->type, type);
      EXPECT_EQ(tensor->shape, shape);
      EXPECT_EQ(tensor->bytes, expected.take(byte_count(type, shape)));
    }
  }
}

TEST_F(Safetensors, TheSameInputGivesTheSameBytes) { EXPECT_EQ(small_file(), small_file()); }

TEST_F(Safetensors, EveryTruncationAndFlippedByteIsRefusedByName) {
  const std::string whole = small_file();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_THAT(loading(whole.substr(0, at)), IsRefused("damaged.safetensors: ")) << at;
    std::string flipped = whole;
    flipped[at] ^= 1;
    EXPECT_THAT(loading(flipped), IsRefused("damaged.safetensors: ")) << at;
  }
  EXPECT_THAT(loading(whole + "x"), IsRefused("follow its last tensor"));
}

TEST_F(Safetensors, AnIncompleteFileIsNeverCommitted) {
  SafetensorsWriter writer(path_, {{"w", ElementType::float32, {2}}}, {});
  writer.append("1234");
  EXPECT_THROW(writer.commit(), std::logic_error);
  EXPECT_FALSE(std::filesystem::exists(path_));
}

TEST_F(Safetensors, ImpossibleHeadersAreRefused) {
  const auto with_header = [&](const std::string& header) {
    return loading(bytes_of<std::uint64_t>(header.size()) + header + "1234");
  };
  const auto with_tensor = [&](const std::string& shape, const std::string& offsets) {
    return with_header(R"({"w":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets +
                       "}}");
  };
  EXPECT_THAT(with_tensor("[4611686018427387905]", "[0,4]"), IsRefused("impossible shape"));
  EXPECT_THAT(with_tensor("[-1]", "[0,4]"), IsRefused("whole number"));
  EXPECT_THAT(with_tensor("[1]", "[4,8]"), IsRefused("offsets"));
  EXPECT_THAT(with_header("{\"w\":" + std::string(2'000'000, '[')), IsRefused("limit"));
  EXPECT_THAT(loading(bytes_of<std::uint64_t>(1ULL << 40) + "{}"), IsRefused("limit of 100 MB"));
  EXPECT_THAT(loading("a line of plain text\n"), IsRefused("not a safetensors file"));
}

TEST_F(Safetensors, ReadsWhatThePythonPackageWrote) {
  const SafetensorsFile file(testing::source_path("tests/fixtures/torch/tensors.safetensors"));
  EXPECT_EQ(file.metadata(), (Metadata{{"note", "ä"}}));
  EXPECT_THAT(elements<float>(*find_tensor(file.tensors(), "transposed")),
              ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_EQ(find_tensor(file.tensors(), "brain")->type, ElementType::bfloat16);
  EXPECT_THAT([&] { file.verify(); }, IsRefused("no checksum"));
}

}  // namespace
}  // namespace onmt
