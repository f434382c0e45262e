// Real processes, which meet on the loopback interface.
#include <netinet/in.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

// Through libfabric, since MPICH's UCX module reads past a buffer as it starts, which sanitizers
// see.
const std::string kMpirun =
    "env MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=lo mpirun -launcher fork "
    "-hosts 127.0.0.1 -localhost 127.0.0.1 -n 2 ";
const std::string kTwoRanks = "onmt_train -config run.yaml -device cpu -world_size 2 ";
const std::string kForEver = "-train_steps 0 -save_checkpoint_steps 0 -report_every 1 ";

int free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  EXPECT_EQ(bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  EXPECT_EQ(getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  return ntohs(address.sin_port);
}

class Ranks : public Programs {
 protected:
  // Plain gradient descent, since Adam would blow up the rounding of gradients near 0.
  void expect_the_model_of_one_process(const std::string& command) const {
    const std::string flags = " -optim sgd -decay_method none -learning_rate 0.3 -model_dtype fp32";
    train("-accum_count 4 -save_model run/one" + flags);
    succeed(fmt::format(fmt::runtime(command), "-accum_count 2" + flags));
    const Tensors together = tensors(at_step(6));
    for (const auto& [name, bytes] : tensors(at_step(6, "run/one"))) {
      if (!name.ends_with(".weight") && name.find(".lora_") == std::string::npos) continue;
      EXPECT_THAT(floats(together.at(name)),
                  ::testing::Pointwise(::testing::FloatNear(2e-5), floats(bytes)))
          << name;
    }
    EXPECT_NEAR(records("train").back()["xent"], records("train", "run/one").back()["xent"], 1e-4);
  }

  bool has_mpi() const { return run("mpirun --version | grep -q HYDRA").status == 0; }

  // Starts two ranks, and returns once they train.
  pid_t second_rank(Process& first) const {
    first.wait_for_log("Step  2");
    return std::stoi(succeed(fmt::format("cat /proc/{0}/task/{0}/children", first.id())).output);
  }

  bool ends_soon(pid_t id) const {
    const std::string is_alive = fmt::format("grep -qs 'State:.[RSD]' /proc/{}/status", id);
    return run(fmt::format("timeout 20 bash -c \"while {}; do sleep 0.05; done\"", is_alive))
               .status == 0;
  }
};

TEST_F(Ranks, MpirunGivesTheModelOfOneProcessWithTwiceTheBatches) {
  if (!has_mpi()) GTEST_SKIP() << "MPICH's mpirun is not on the PATH";
  expect_the_model_of_one_process(kMpirun + kTwoRanks + "{} 2>&1 | grep 'through MPI'");
}

TEST_F(Ranks, MpirunResumesExactly) {
  if (!has_mpi()) GTEST_SKIP() << "MPICH's mpirun is not on the PATH";
  succeed(kMpirun + kTwoRanks + "-model_dtype fp16 -save_model run/whole");
  succeed(kMpirun + kTwoRanks + "-model_dtype fp16 -train_steps 3");
  succeed(kMpirun + kTwoRanks + "-model_dtype fp16 -resume");
  EXPECT_THAT(differences(tensors(at_step(6)), tensors(at_step(6, "run/whole"))), IsEmpty());
}

TEST_F(Ranks, GpuRanksStartsThemOnOneHost) {
  expect_the_model_of_one_process(kTwoRanks + "-gpu_ranks 0 1 {}");
}

// In each of these, gradients become final in another order.
TEST_F(Ranks, GiveTheModelOfOneProcessWhateverItsShape) {
  std::string links;
  for (std::size_t count = lines("batch.en").size(); count > 0; --count) links += "0-0 1-1\n";
  write("links", links);
  write("plain.yaml", bytes("run.yaml"));
  train("-save_model base -train_steps 1");
  for (const char* more :
       {"share_vocab: true\nshare_embeddings: true\nshare_decoder_embeddings: true",
        "enc_layers: 5\ndec_layers: 3", "freeze_encoder: true",
        "lambda_align: 0.3\ndata: {batch: {path_src: batch.en, path_tgt: batch.de, path_align: "
        "links}}",
        "train_from: base_step_1.safetensors\nreset_optim: all\nlora_layers: [linear_query, "
        "w_1]\nlora_embedding: true"}) {
    SCOPED_TRACE(more);
    std::filesystem::remove_all(folder_ / "run");
    write("run.yaml", std::string("extends: plain.yaml\n") + more);
    expect_the_model_of_one_process(kTwoRanks + "-gpu_ranks 0 1 {}");
  }
}

TEST_F(Ranks, GpuRanksJoinsThoseOfAnotherHost) {
  const std::string each =
      kTwoRanks + fmt::format("-master_ip 127.0.0.1 -master_port {} {{0}}", free_port());
  expect_the_model_of_one_process("bash -c '" + each + " -gpu_ranks 1 & " + each +
                                  " -gpu_ranks 0 && wait $!'");
}

TEST_F(Ranks, SlurmsVariablesPlaceThem) {
  const std::string each = kTwoRanks + fmt::format("-master_port {} {{0}}", free_port());
  expect_the_model_of_one_process(
      "env SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE='1(x2)' SLURM_LOCALID=0 "
      "SLURM_LAUNCH_NODE_IPADDR=127.0.0.1 bash -c 'SLURM_PROCID=1 " +
      each + " & SLURM_PROCID=0 " + each + " && wait $!'");
}

TEST_F(Ranks, AgreeOnADrawnSeedAndOnTheEndOfTheData) {
  EXPECT_THAT(
      run(kTwoRanks + "-gpu_ranks 0 1 -seed -1 -train_steps 0 -train_epochs 1 -accum_count 3"),
      Says({"2 ranks", "Saving checkpoint"}));
}

TEST_F(Ranks, ASignalStopsAllOfThemAfterASave) {
  Process first = start(kTwoRanks + kForEver + "-gpu_ranks 0 1");
  const pid_t second = second_rank(first);
  kill(second, SIGTERM);  // As a scheduler does.
  first.signal(SIGTERM);
  EXPECT_THAT(first.finish(), Ends(128 + SIGTERM, {"Saving checkpoint"}));
  EXPECT_TRUE(ends_soon(second));
}

TEST_F(Ranks, OneWhoseParentIsKilledSavesAndEnds) {
  Process first = start(kTwoRanks + kForEver + "-gpu_ranks 0 1");
  const pid_t second = second_rank(first);
  kill(first.id(), SIGKILL);
  EXPECT_TRUE(ends_soon(second));
  EXPECT_THAT(files_in("run"), ::testing::Contains(HasSubstr("_step_")));
}

TEST_F(Ranks, ADeadRankEndsTheRestAfterASaveThatResumesExactly) {
  Process first = start(kTwoRanks + kForEver + "-gpu_ranks 0 1");
  kill(second_rank(first), SIGKILL);
  EXPECT_THAT(first.finish(), Ends(1, {"rank 1 has ended with status 137", "Saving checkpoint"}));
  const int last = static_cast<int>(records("train").back()["step"]) + 2;
  const std::string on =
      kTwoRanks + kForEver + fmt::format("-gpu_ranks 0 1 -train_steps {} ", last);
  EXPECT_THAT(succeed(on + "-resume"), Says({"Resuming"}));
  succeed(on + "-save_model whole");
  EXPECT_THAT(differences(tensors(at_step(last)), tensors(at_step(last, "whole"))), IsEmpty());
}

TEST_F(Ranks, ListenOnlyOnTheAddressThatWasNamed) {
  const int port = free_port();
  Process first =
      start(kTwoRanks + fmt::format("-master_ip 127.0.1.1 -master_port {} -gpu_ranks 0", port));
  const std::string wait =
      fmt::format("until grep -h ':{:04X} .* 0A ' /proc/net/tcp*; do sleep 0.1; done", port);
  EXPECT_THAT(split_lines(succeed("bash -c \"" + wait + "\"").output),
              ElementsAre(HasSubstr(" 0101007F:")));
}

TEST_F(Ranks, ASilentRankIsGivenUpOn) {
  Process first = start(kTwoRanks + kForEver + "-gpu_ranks 0 1 -timeout 8");
  const pid_t second = second_rank(first);
  kill(second, SIGSTOP);
  EXPECT_THAT(first.finish(), Ends(1, {"has not answered for 8 seconds"}));
  EXPECT_TRUE(ends_soon(second));
}

TEST_F(Ranks, AFailingRankPassesItsErrorOn) {
  const std::string each =
      kTwoRanks + fmt::format("-master_ip 127.0.0.1 -master_port {} ", free_port());
  for (const auto& [flags, message] :
       {std::pair{"-src_vocab missing.txt", "rank 1 has failed: missing.txt"},
        {"-seed 77", "the ranks differ"}}) {
    Process first = start(each + "-gpu_ranks 0");
    EXPECT_THAT(run(each + "-gpu_ranks 1 " + flags), Ends(2));
    EXPECT_THAT(first.finish().log, HasSubstr(message));
  }
}

TEST_F(Ranks, MoreThanTheConfigHasAreRefused) {
  EXPECT_THAT(run("env WORLD_SIZE=3 RANK=0 LOCAL_RANK=0 " + kTwoRanks),
              Refuses({"3 ranks", "world_size: 2"}));
}

}  // namespace
}  // namespace onmt::testing
