// What OpenNMT-py's users type, unchanged but for -device cpu and smaller numbers.
#include <algorithm>

#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

using Workflows = Programs;

TEST_F(Workflows, TrainFromRawTextThenSurvivePreemptionAndAverage) {
  write("big.yaml", bytes("big-2.0.yaml") + R"(
data:
  corpus_1: {path_src: batch.en, path_tgt: batch.de}
  valid: {path_src: probe.en, path_tgt: probe.de}
save_data: run/data
src_vocab: run/vocab.src
tgt_vocab: run/vocab.tgt
transforms: [sentencepiece, filtertoolong]
src_subword_model: spm.model
tgt_subword_model: spm.model
save_model: run/m
save_checkpoint_steps: 2
)");
  const std::string small =
      " -device cpu -layers 1 -rnn_size 16 -word_vec_size 16 -heads 2 "
      "-transformer_ff 32 -batch_size 128 -train_steps 8";
  succeed("onmt_build_vocab -config big.yaml -n_sample -1");
  EXPECT_THAT(succeed("onmt_train -config big.yaml" + small), Says({"unknown"}));
  succeed("onmt_translate -model run/m_step_8.pt -src probe.en -output hyp.de -gpu 0 -device cpu" +
          kSubwords);
  EXPECT_THAT(lines("hyp.de"), AllOf(SizeIs(24), Each(Not(HasSubstr("▁")))));

  // No seed was set, so the checkpoint has to supply it.
  const Tensors uninterrupted = tensors(at_step(8));
  succeed("rm run/m_step_{4,6,8}.*; onmt_train -config big.yaml -train_from run/m_step_2.pt" +
          small);
  EXPECT_THAT(differences(tensors(at_step(8)), uninterrupted), IsEmpty());

  succeed("onmt_average_models -models run/m_step_{4,6,8}.pt -output avg.pt");
  EXPECT_THAT(scores("avg.pt"), SizeIs(24));
}

TEST_F(Workflows, AdaptAnOldModel) {
  write("tune.yaml", R"(
data:
  customer: {path_src: data/sample/test.en, path_tgt: data/sample/test.de, weight: 3}
  general: {path_src: batch.en, path_tgt: batch.de}
  valid: {path_src: probe.en, path_tgt: probe.de}
save_data: run/data
src_vocab: run/vocab.src
tgt_vocab: run/vocab.tgt
transforms: [sentencepiece]
src_subword_model: spm.model
tgt_subword_model: spm.model
save_model: run/m
optim: adam
learning_rate: 0.001
dropout: [0.2]
batch_type: tokens
batch_size: 256
train_steps: 3
)");
  succeed("onmt_build_vocab -config tune.yaml -n_sample -1");
  EXPECT_THAT(
      run("onmt_train -config tune.yaml -train_from version2.pt -update_vocab -reset_optim all"),
      Says({"dropout is [0.2], as set here", "vocabulary grows"}));
  EXPECT_EQ(records("train").back()["lr"], 0.001);

  // The first validation comes before any update, and finds the old model intact.
  const nlohmann::json first = records("valid").at(0);
  EXPECT_EQ(first["step"], 0);
  EXPECT_GT(first["acc"], 25);
}

TEST_F(Workflows, BackTranslateAndRescore) {
  write("mono.de", "\n" + bytes("probe.en"));
  succeed("onmt_release_model --model plain.pt --output model.pt --format pytorch" + kSubwords);
  succeed(
      "onmt_translate -model model.pt -src mono.de -output synth.en -gpu 0 -beam_size 1 "
      "-random_sampling_topk 10 -batch_type tokens -batch_size 8192 -seed 1 -device cpu");
  EXPECT_THAT(lines("synth.en"), SizeIs(25));
  succeed(
      "onmt_translate -model model.pt -src mono.de -tgt synth.en -output unused.txt -verbose "
      "-log_file scores.log -gpu 0 -device cpu");
  EXPECT_THAT(bytes("scores.log"), ContainsRegex("GOLD 25: [^\n]*\nGOLD SCORE: -[0-9]"));
}

TEST_F(Workflows, ShipWithAlignments) {
  // The target reverses the source, while the links say that it does not: only guidance can
  // make attention follow them. Each word is cut in two, and no word is twice in a line.
  std::string source;
  std::string target;
  std::string links;
  std::vector words{0, 1, 2, 3};
  do {
    source += fmt::format("s{} s{} s{}\n", words[0], words[1], words[2]);
    target += fmt::format("t{} t{} t{}\n", words[2], words[1], words[0]);
    links += "0-0 1-1 2-2\n";
  } while (std::ranges::next_permutation(words).found);
  write("test.txt", source);
  write("target.txt", target);
  write("links", links);
  write("merges", "#version: 0.2\nx y\n");
  write("aligned.yaml", R"(
extends: tiny
data:
  corpus_1: {path_src: test.txt, path_tgt: target.txt, path_align: links}
transforms: [bpe]
src_subword_model: merges
tgt_subword_model: merges
src_vocab: run/vocab.src
tgt_vocab: run/vocab.tgt
save_model: run/m
layers: 2
hidden_size: 32
transformer_ff: 32
dropout: 0
attention_dropout: 0
batch_size: 192
learning_rate: 0.4
warmup_steps: 40
train_steps: 200
seed: 1
)");
  succeed(
      "onmt_train -config aligned.yaml -lambda_align 0.05 -alignment_layer -2 -alignment_heads 1");
  const std::string translate =
      "onmt_translate -model run/m_step_200.pt -src test.txt -output hyp.txt -report_align "
      "-n_best 3 -with_score";
  succeed(translate);
  EXPECT_THAT(lines("hyp.txt").at(0), ContainsRegex("( [0-5]-[0-5]){6}\t-"));
  succeed(translate + " -align_words");
  const Lines results = lines("hyp.txt");
  const Lines expected = lines("target.txt");
  ASSERT_THAT(results, SizeIs(3 * 24));
  int right = 0;
  for (std::size_t line = 0; line < 24; ++line) {
    if (results[3 * line].starts_with(expected[line] + " ||| 0-0 1-1 2-2\t-")) ++right;
  }
  EXPECT_GE(right, 20) << bytes("hyp.txt");

  succeed(
      "onmt_release_model --model run/m_step_200.pt --output ct2 --format ctranslate2 "
      "--quantization int8");
  EXPECT_THAT(files_in("ct2"),
              ElementsAre("config.json", "model.bin", "source.bpe", "source_vocabulary.json",
                          "target.bpe", "target_vocabulary.json"));
  EXPECT_EQ(nlohmann::json::parse(bytes("ct2/config.json"))["layer_norm_epsilon"], 1e-6);
}

}  // namespace
}  // namespace onmt::testing
