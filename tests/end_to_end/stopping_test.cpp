// Any first request to stop ends in a checkpoint, and so does an error in the data.
#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

const std::string kEndless = "onmt_train -config run.yaml -train_steps 0 ";

// ONMT_STOP_TRIES=50 measures how reliable a stop is.
int stop_tries() {
  const char* asked = std::getenv("ONMT_STOP_TRIES");
  return asked ? std::stoi(asked) : 1;
}

class Stopping : public Programs {
 protected:
  // The last step that was taken is in a whole checkpoint.
  void expect_last_step_saved() const {
    const std::string checkpoint = at_step(records("train").back()["step"]);
    ASSERT_TRUE(exists(checkpoint)) << checkpoint;
    EXPECT_THAT(tensors(checkpoint), Not(IsEmpty()));
  }

  void expect_to_save(const std::function<void()>& start_and_stop) const {
    for (int attempt = 0; attempt < stop_tries(); ++attempt) {
      std::filesystem::remove_all(folder_ / "run");
      start_and_stop();
      expect_last_step_saved();
    }
  }
};

TEST_F(Stopping, TimeoutSignalsTheProcessAndThenItsGroup) {
  expect_to_save([&] {
    // SIGALRM is how timeout learns that the time is up.
    Process process = start("exec timeout 300 " + kEndless);
    process.wait_for_log(" tok/s");
    kill(process.id(), SIGALRM);
    EXPECT_THAT(process.finish(), Ends(124, {"stopped by SIGTERM"}));
  });
}

TEST_F(Stopping, CtrlCKillsTeeFirst) {
  expect_to_save([&] {
    Process process = start("trap : INT; " + kEndless +
                            "2>&1 | env --default-signal=INT tee log >&2; exit $PIPESTATUS");
    process.wait_for_log(" tok/s");
    process.signal(SIGINT);
    EXPECT_THAT(process.finish(), Ends(128 + SIGINT));
  });
}

TEST_F(Stopping, TheTerminalIsClosed) {
  expect_to_save([&] {
    Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    ASSERT_TRUE(terminal && unlockpt(terminal.get()) == 0);
    Process process =
        start(fmt::format("exec env --default-signal=HUP {}-log_file /dev/fd/3 3>&2 2>{}", kEndless,
                          ptsname(terminal.get())));
    process.wait_for_log(" tok/s");
    // Each later write fails with EIO. Both the kernel and the shell send SIGHUP.
    terminal = Descriptor();
    process.signal(SIGHUP);
    std::this_thread::yield();
    process.signal(SIGHUP);
    EXPECT_THAT(process.finish(), Ends(128 + SIGHUP, {"stopped by SIGHUP"}));
  });
}

TEST_F(Stopping, TheLogsReaderLeaves) {
  expect_to_save([&] {
    EXPECT_THAT(run(kEndless + "2>&1 | grep -m 1 tok/s; exit $PIPESTATUS"), Ends(128 + SIGPIPE));
  });
}

TEST_F(Stopping, ASchedulerWarnsAllRanks) {
  Process process = start("exec " + kEndless + "-world_size 2 -gpu_ranks 0 1 -device cpu");
  process.wait_for_log(" tok/s");
  process.signal(SIGUSR1);
  EXPECT_THAT(process.finish(), Ends(128 + SIGUSR1));
  expect_last_step_saved();
}

TEST_F(Stopping, InsistingExitsAtOnce) {
  Process process = start("exec " + kEndless + "-accum_count 1 1000000 -accum_steps 0 1");
  process.wait_for_log(" tok/s");
  using namespace std::chrono_literals;
  for (const auto pause : {300ms, 1500ms}) {
    std::this_thread::sleep_for(pause);
    process.signal(SIGINT);
  }
  const Outcome outcome = process.finish();
  EXPECT_THAT(outcome, Ends(128 + SIGINT));
  EXPECT_THAT(outcome.log, Not(HasSubstr("Ended at step")));
}

TEST_F(Stopping, ACorpusIsCutShort) {
  const std::string whole = bytes("batch.de");
  for (const char* flags : {"-accum_count 3", "-world_size 2 -gpu_ranks 0 1 -device cpu"}) {
    expect_to_save([&] {
      write("batch.de", whole);
      Process process = start("exec " + kEndless + flags);
      process.wait_for_log(" tok/s");
      write("batch.de", "");
      EXPECT_THAT(process.finish(), ::testing::AnyOf(Refuses({"batch.de"}), Ends(1, {"rank 1"})));
    });
  }
}

TEST_F(Stopping, ACorpusIsEditedInPlace) {
  const std::string whole = bytes("batch.de");
  expect_to_save([&] {
    write("batch.de", whole);
    Process process = start("exec " + kEndless);
    process.wait_for_log(" tok/s");
    std::fstream(folder_ / "batch.de") << '#';  // No line end moves.
    EXPECT_THAT(process.finish(), Refuses({"batch.de"}));
  });
}

TEST_F(Stopping, ARunThatFailedInValidationResumesToTheBit) {
  const std::string flags = "-average_decay 0.1 -valid_steps 2 -accum_count 3 ";
  const std::string whole = bytes("probe.de");
  Process process = start("exec " + kEndless + flags);
  process.wait_for_log(" tok/s");
  write("probe.de", "");
  EXPECT_THAT(process.finish(), Refuses({"probe.de"}));
  expect_last_step_saved();

  write("probe.de", whole);
  const int last = records("train").back()["step"].get<int>() + 2;
  train(flags + fmt::format("-resume -train_steps {}", last));
  train(flags + fmt::format("-save_model whole/m -train_steps {}", last));
  EXPECT_THAT(differences(tensors(at_step(last)), tensors(at_step(last, "whole/m"))), IsEmpty());
}

}  // namespace
}  // namespace onmt::testing
