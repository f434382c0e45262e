#include "onmt/base/mapped_file.h"

#include "onmt/base/atomic_file.h"
#include "onmt/base/signals.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt::testing {
namespace {

TEST(MappedFileDeathTest, AFileThatIsCutWhileItIsReadIsNamed) {
  const TempDir folder;
  const std::string path = folder.write("model", std::string(1 << 20, 'a'));
  const auto work = [&] {
    install_signal_handlers();
    const MappedFile file(path);
    folder.write("model", "");
    _exit(file.bytes().back());
  };
  EXPECT_EXIT(work(), ::testing::ExitedWithCode(2), "model: the file was changed while");
}

TEST(MappedFile, OverwritingIsNoticedAndRenamingDoesNoHarm) {
  const TempDir folder;
  const std::string path = folder.write("model", "old");
  std::filesystem::last_write_time(path,
                                   std::filesystem::last_write_time(path) - std::chrono::hours(1));
  const MappedFile overwritten(path);
  folder.write("model", "new");
  EXPECT_THAT([&] { overwritten.release(overwritten.bytes()); }, IsRefused(path, "was changed"));

  const MappedFile replaced(path);
  write_file(path, "newer");
  replaced.release(replaced.bytes());
  EXPECT_EQ(replaced.bytes(), "new");
}

}  // namespace
}  // namespace onmt::testing
