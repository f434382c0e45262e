#include <cmath>

#include "onmt/metrics/bleu.h"
#include "onmt/metrics/chrf.h"
#include "onmt/metrics/ter.h"
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

using Training = Programs;

double score(Metric&& metric, const Lines& translations, const Lines& references) {
  for (std::size_t line = 0; line < references.size(); ++line) {
    metric.add(translations.at(line), references[line]);
  }
  return metric.score();
}

TEST_F(Training, OneConfigLeadsFromRawTextToTranslations) {
  const Outcome training = succeed(
      "onmt_train -config config/quickstart.yaml -layers 1 -hidden_size 48 -transformer_ff 96 "
      "-dropout 0 -attention_dropout 0 -batch_size 512 -warmup_steps 100 -train_steps 400 "
      "-report_every 200 "
      "-valid_metrics BLEU chrF TER -average_decay 0.01 -dump_preds preds -log_file log");
  EXPECT_THAT(training.output, IsEmpty());
  EXPECT_THAT(training.log, Not(HasSubstr("WARNING")));
  EXPECT_THAT(
      training.log,
      ContainsRegex(R"(\[[-0-9]+ [0-9:]+,[0-9]{3} INFO\] Step 200/  400; acc: [0-9]+\.[0-9]; )"
                    R"(ppl: +[0-9.]+; xent: [0-9]\.[0-9]; lr: 0\.[0-9]{5}; sents: +[0-9]+; )"
                    R"(bsz: +[0-9]+/ +[0-9]+/[0-9]+; [0-9]+/[0-9]+ tok/s; +[0-9]+ sec; )"
                    R"(epoch: [0-9.]+; mem: [0-9.]+ .B;)"));
  EXPECT_THAT(training,
              Says({"Validation perplexity: ", "Unsmoothed", "validation BLEU: ", " = kept "}));
  EXPECT_EQ(bytes("log"), training.log);

  const std::string prefix = "run/quickstart/model";
  const nlohmann::json last = records("train", prefix).back();
  EXPECT_NEAR(last["ppl"], std::exp(last["xent"].get<double>()), 1e-9);
  EXPECT_NEAR(last["lr"], 1 / std::sqrt(48.0 * 401), 1e-12);
  EXPECT_LE(last["peak_bytes"], records("plan", prefix).at(0)["peak_bytes"]);

  // The checkpoint needs no other file, and validation saw what a user gets.
  succeed(
      "rm run/quickstart/{subwords.model,vocab.txt}; onmt_translate "
      "-config config/quickstart.yaml -src data/sample/valid.en -beam_size 1");
  const Lines translations = lines("run/quickstart/test.de");
  const Lines references = lines("data/sample/valid.de");
  const nlohmann::json validation = records("valid", prefix).back();
  EXPECT_GT(validation["BLEU"], 20);
  EXPECT_NEAR(validation["BLEU"], score(Bleu(), translations, references), 0.2);
  EXPECT_NEAR(validation["chrF"], score(Chrf(), translations, references), 0.2);
  EXPECT_NEAR(validation["TER"], score(Ter(), translations, references), 0.2);
  EXPECT_THAT(bytes("preds/preds.valid_step_400.txt"),
              HasSubstr("REF: " + references[0] + "\nPRED: " + translations[0]));
}

TEST_F(Training, StopsEarlyAndKeepsTheBest) {
  const std::string flags =
      "-learning_rate 0 -train_steps 50 -valid_steps 2 -early_stopping 3 -resume ";
  EXPECT_THAT(train(flags + "-early_stopping_criteria chrF"),
              Says({"Stopping early", "Best checkpoint: " + at_step(2), "Ended at step 8."}));
  EXPECT_TRUE(exists(at_step(2)));
  EXPECT_THAT(train(flags + "-early_stopping_criteria chrF"), Says({"Ended at step 8."}));
  EXPECT_THAT(train(flags + "-early_stopping_criteria ppl"),
              Says({"Best checkpoint: " + at_step(8), "Ended at step 14."}));
}

TEST_F(Training, StopsAfterItsEpochs) {
  EXPECT_THAT(train("-train_steps 0 -train_epochs 3"), Says({"read 48 = kept 48"}));
  EXPECT_EQ(records("train").back()["epoch"], 3);
  EXPECT_THAT(train("-train_steps 0 -single_pass -save_model one"), Says({"read 16 = kept 16"}));
}

TEST_F(Training, SchedulesChangeAfterTheirSteps) {
  const std::string flags = "-save_checkpoint_steps 1 -dropout_steps 0 3 ";
  train(flags + "-dropout 0.1 0.1 -save_model plain");
  train(flags + "-dropout 0.1 0.5 -save_model dropout");
  train(flags + "-dropout 0.1 0.1 -save_model accum -accum_count 1 2 -accum_steps 0 3");
  for (const char* prefix : {"dropout", "accum"}) {
    EXPECT_THAT(differences(tensors(at_step(3, "plain")), tensors(at_step(3, prefix))), IsEmpty());
    EXPECT_THAT(differences(tensors(at_step(4, "plain")), tensors(at_step(4, prefix))),
                Not(IsEmpty()));
  }
}

TEST_F(Training, TheMovingAverageFollowsItsFormula) {
  train("-save_checkpoint_steps 1 -average_decay 0.001 -warmup_steps 4");
  const Tensors last = tensors(at_step(6));
  const auto before = floats(tensors(at_step(5)).at("model/generator.weight"));
  const auto raw = floats(last.at("raw/generator.weight"));
  const auto after = floats(last.at("model/generator.weight"));
  for (std::size_t index = 0; index < after.size(); ++index) {
    ASSERT_NEAR(after[index], std::lerp(before[index], raw[index], 9.0F / (6 + 10)), 1e-6);
  }
}

TEST_F(Training, WritesEventsAndAReport) {
  train("-tensorboard -tensorboard_log_dir events -valid_metrics BLEU");
  const std::string dated = "events/" + files_in("events").at(0);
  const std::string events = bytes(dated + "/" + files_in(dated).at(0));
  for (const char* tag : {"progress/xent", "progress/lr", "progress/tgtper", "progress/peak_bytes",
                          "train/ppl", "valid/accuracy", "valid/BLEU"}) {
    EXPECT_THAT(events, HasSubstr(tag));
  }
  train("-save_model 'run/<b>' -label_smoothing 0.25");
  succeed("onmt_report run");
  EXPECT_THAT(bytes("report.html"), AllOf(HasSubstr("<svg"), HasSubstr("label_smoothing"),
                                          HasSubstr("run/&#60;b&#62;"), Not(HasSubstr("run/<b>"))));
  EXPECT_THAT(bytes("report.html"), AllOf(HasSubstr("m_step_6.safetensors</code><br><small>by ppl"),
                                          HasSubstr("By time"), HasSubstr("Sample translations")));
}

TEST_F(Training, DumpPredsAloneWritesEachLineInOrder) {
  EXPECT_THAT(train("-dump_preds preds").log, Not(HasSubstr("no effect")));
  const Lines dump = lines("preds/preds.valid_step_6.txt");
  const Lines sources = lines("probe.en");
  const Lines references = lines("probe.de");
  ASSERT_THAT(dump, SizeIs(5 * sources.size()));
  for (std::size_t line = 0; line < sources.size(); ++line) {
    EXPECT_THAT(std::span(dump).subspan(5 * line, 4),
                ElementsAre(fmt::format("LINE: {}", line + 1), "SOURCE: " + sources[line],
                            "REF: " + references[line], StartsWith("PRED: ")));
  }
}

TEST_F(Training, SamplesAreWrittenInsteadOfTraining) {
  train("-n_sample 2 -save_data run/data");
  EXPECT_THAT(lines("run/sample/batch.sample.src"), AllOf(SizeIs(2), Each(StartsWith("▁"))));
  EXPECT_FALSE(exists(at_step(6)));
}

TEST_F(Training, BadDataIsRefusedBeforeTheFirstStep) {
  const std::string command = "onmt_train -config run.yaml ";
  EXPECT_THAT(run(command + "-data '{a: {path_src: batch.en, path_tgt: probe.de}}'"),
              Refuses({"16", "24"}));
  write("other.vocab", "x\ny\nz\n");
  EXPECT_THAT(run(command + "-src_vocab other.vocab"), Refuses({"unknown"}));
  EXPECT_THAT(run(command + "-src_seq_length 1"), Refuses({"over the length limit"}));
  EXPECT_THAT(run(command + "-log_file batch.en"), Refuses({"batch.en: this is also an input"}));
  EXPECT_FALSE(exists(at_step(6)));
}

TEST_F(Training, AllProblemsOfAConfigComeTogether) {
  write("run.yaml",
        bytes("run.yaml") + "warmup_step: 5\nheads: 3\ncopy_attn: true\noptim: adagrad\n");
  EXPECT_THAT(run("onmt_train -config run.yaml"),
              Refuses({"run.yaml:19: ", "warmup_steps",
                       "run.yaml:20: ", "run.yaml:21: ", "run.yaml:22: "}));
  EXPECT_FALSE(exists("run"));
}

TEST_F(Training, AnAbsentGpuIsAClearError) {
  EXPECT_THAT(run("onmt_train -config run.yaml -gpu_ranks 0"), Refuses({"-device cpu"}));
  EXPECT_THAT(run("onmt_translate -model plain.pt -src probe.en -gpu 0"), Refuses({"-device cpu"}));
}

TEST_F(Training, BigModelsArePlannedWithoutGpuOrCorpus) {
  std::filesystem::remove(folder_ / "data");
  for (const std::string config : {"config/big.yaml", "big-2.0.yaml"}) {
    const Outcome outcome = succeed("onmt_train -dry_run -config " + config);
    EXPECT_THAT(outcome.output, ContainsRegex("peak +[0-9.]+ GB"));
    EXPECT_LT(outcome.peak_resident_bytes, 1'000'000'000);
  }
  EXPECT_THAT(
      succeed("onmt_train -dry_run -extends base -src_seq_length 50 -tgt_seq_length 62").output,
      HasSubstr("Longest pair: 50 source + 60 target"));
  EXPECT_FALSE(exists("run"));
}

TEST_F(Training, GivesALossTermApartFromTheCrossEntropy) {
  const std::string flags = "-train_steps 1 -dropout 0.3 -consistency simcut -consistency_weight ";
  EXPECT_THAT(train(flags + "1"), Says({"consistency_loss: "}));
  succeed("onmt_report run/m");
  EXPECT_THAT(bytes("report.html"), HasSubstr("consistency_loss"));
  const nlohmann::json light = records("train").back();
  EXPECT_THAT(train(flags + "4 -save_model heavy"), Says({}));
  const nlohmann::json heavy = records("train", "heavy").back();
  EXPECT_EQ(heavy["xent"], light["xent"]);
  EXPECT_NEAR(heavy["consistency_loss"].get<double>() / light["consistency_loss"].get<double>(), 4,
              1e-3);
}

}  // namespace
}  // namespace onmt::testing
