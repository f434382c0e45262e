#include <array>

#include "onmt/base/line_reader.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt {
namespace {

// Each holds "Zeile 0 ü" to "Zeile 49 ü", 400 times over, as its format's own library packed it.
constexpr std::array kPackedLines{"lines.gz", "lines.bz2", "lines.xz", "lines.zst", "lines.lz4"};

class CompressedFiles : public ::testing::Test {
 protected:
  static std::string fixture(const std::string& name) {
    return testing::file_bytes(testing::source_path("tests/fixtures/compressed/" + name));
  }

  std::string read(std::string_view bytes) {
    return read_text_file(folder_.write("corpus", bytes), 1 << 24);
  }

  testing::TempDir folder_;
};

TEST_F(CompressedFiles, GiveTheirTextAloneOrJoined) {
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += "Zeile " + std::to_string(i % 50) + " ü\n";
  for (const char* name : kPackedLines) {
    EXPECT_TRUE(read(fixture(name)) == text) << name;
    EXPECT_TRUE(read(fixture(name) + fixture(name)) == text + text) << name;
  }
}

TEST_F(CompressedFiles, AreRefusedIfCutOrDamaged) {
  for (const char* name : kPackedLines) {
    SCOPED_TRACE(name);
    const std::string packed = fixture(name);
    for (const std::size_t size : {packed.size() / 5, packed.size() / 2, packed.size() - 1}) {
      EXPECT_THAT([&] { read(packed.substr(0, size)); }, testing::IsRefused("corpus", "truncated"));
    }
    std::string damaged = packed;
    damaged[packed.size() / 2] ^= 4;
    EXPECT_THAT([&] { read(damaged); }, testing::IsRefused("corpus", "copy or download"));
  }
}

TEST_F(CompressedFiles, AreRefusedByNameIfTheyHoldAnArchive) {
  for (const char* name : {"gnu.tar.gz", "posix.tar.zst"}) {
    EXPECT_THAT([&] { read(fixture(name)); },
                testing::IsRefused("corpus", "tar archive", "unpack"));
  }
}

TEST_F(CompressedFiles, AreNotConfusedWithTextThatStartsAlike) {
  const std::string mustard = std::string(256, 'x') + "mustard\n";
  for (const std::string text : {"BZh is a name\n", "B\n", "(a)\n", "P*M\n", mustard.c_str()}) {
    EXPECT_EQ(read(text), text);
  }
}

}  // namespace
}  // namespace onmt
