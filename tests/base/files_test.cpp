#include <sys/resource.h>

#include <csignal>

#include "onmt/base/atomic_file.h"
#include "onmt/base/file_lock.h"
#include "onmt/base/mapped_file.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;
using ::testing::ExitedWithCode;
using testing::file_bytes;
using ::testing::HasSubstr;
using testing::IsRefused;
using ::testing::ThrowsMessage;

class Files : public ::testing::Test {
 protected:
  std::int64_t entries() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

  testing::TempDir folder_;
  const std::string path_ = folder_.write("model", "old");
};
using FilesDeathTest = Files;

TEST_F(Files, TheOldFileStandsUntilCommit) {
  const std::string large(200'000, 'x');
  AtomicFile file(path_);
  file.write("new");
  file.write(large);
  file.write("end");
  file.overwrite(1, "o");
  EXPECT_EQ(file_bytes(path_), "old");
  file.commit();
  EXPECT_EQ(file_bytes(path_), "now" + large + "end");
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, AnAbandonedFileLeavesNothing) {
  AtomicFile(folder_ / "abandoned").write(std::string(200'000, 'x'));
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, FoldersAreMadeAndLinksAndPermissionsKept) {
  fs::create_symlink("a b/é/target", folder_ / "link");
  write_file(folder_ / "link", "first");
  fs::permissions(folder_ / "link", fs::perms::owner_read | fs::perms::owner_write);
  write_file(folder_ / "link", "second");
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_EQ(file_bytes(folder_ / "a b/é/target"), "second");
  EXPECT_EQ(fs::status(folder_ / "link").permissions() & fs::perms::others_all, fs::perms::none);
}

TEST_F(Files, StandardOutputIsWrittenAtEachFlush) {
  ::testing::internal::CaptureStdout();
  AtomicFile file("-");
  file.write("line\n");
  file.flush();
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "line\n");
}

TEST_F(Files, FailuresNameTheFileAndTheCause) {
  EXPECT_THAT(
      [] { write_file("/dev/full", "x"); },
      ThrowsMessage<std::system_error>(HasSubstr("/dev/full: cannot write this file: No space")));
  EXPECT_THAT([&] { write_file(folder_.path(), "x"); }, IsRefused("is a folder"));
  EXPECT_THAT([&] { require_writable_folder(path_ + "/below"); }, IsRefused("model/below"));
  require_writable_folder(folder_ / "new");
  EXPECT_TRUE(fs::is_empty(folder_ / "new"));
}

TEST_F(FilesDeathTest, AFullDiskSparesTheOldFile) {
  const auto fill_disk = [&] {
    install_signal_handlers();
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    try {
      write_file(path_, std::string(2000, 'x'));
    } catch (const std::system_error& error) {
      _exit(error.code().value());
    }
  };
  EXPECT_EXIT(fill_disk(), ExitedWithCode(EFBIG), "");
  EXPECT_EQ(file_bytes(path_), "old");
  EXPECT_EQ(entries(), 1);
}

TEST_F(FilesDeathTest, ASignalLeavesNothingAndAKillOnlyAStaleTemporary) {
  const auto die_writing = [&](int signal) {
    install_signal_handlers();
    AtomicFile file(path_);
    file.write(std::string(200'000, 'x'));
    raise(signal);
  };
  EXPECT_EXIT(die_writing(SIGTERM), ExitedWithCode(128 + SIGTERM), "");
  EXPECT_EQ(entries(), 1);
  EXPECT_EXIT(die_writing(SIGKILL), ::testing::KilledBySignal(SIGKILL), "");
  remove_stale_temporaries(folder_ / "other");
  EXPECT_EQ(entries(), 2);
  remove_stale_temporaries(folder_ / "mod");
  EXPECT_EQ(entries(), 1);
  EXPECT_EQ(file_bytes(path_), "old");
}

TEST_F(Files, SameFileSeesThroughLinksAndSpellings) {
  fs::create_symlink("model", folder_ / "soft");
  fs::create_hard_link(path_, folder_ / "hard");
  EXPECT_TRUE(same_file(path_, folder_ / "soft"));
  EXPECT_TRUE(same_file(folder_ / "hard", path_));
  EXPECT_TRUE(same_file(folder_ / "absent", folder_ / "./absent"));
  EXPECT_FALSE(same_file(path_, folder_ / "absent"));
  EXPECT_FALSE(same_file(folder_ / "absent", path_));
  EXPECT_FALSE(same_file("-", "-"));
  EXPECT_FALSE(same_file("/dev/null", "/dev/null"));
}

TEST_F(Files, ALockNamesItsHolderAndEndsWithIt) {
  const auto lock = [&] { return FileLock(folder_ / "lock", "choose another"); };
  {
    const FileLock held = lock();
    EXPECT_THAT(lock, IsRefused("process " + std::to_string(getpid()), "choose another"));
  }
  EXPECT_NO_THROW(lock());
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, AMappedFileCanBeReadAgainAfterStreaming) {
  const std::string bytes = "head" + std::string(9'000'000, 'x') + "tail";
  const MappedFile file(folder_.write("large", bytes));
  std::string streamed;
  file.stream(file.bytes().substr(1), [&](std::string_view piece) { streamed += piece; });
  EXPECT_TRUE(streamed == bytes.substr(1));
  EXPECT_TRUE(file.bytes() == bytes);
  EXPECT_EQ(MappedFile(folder_.write("empty", "")).bytes(), "");
  EXPECT_THAT([&] { MappedFile(folder_ / "absent"); }, IsRefused("absent", "No such file"));
}

}  // namespace
}  // namespace onmt
