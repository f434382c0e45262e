#include <algorithm>
#include <cmath>

#include "onmt/formats/opennmt_checkpoint.h"
#include "onmt/formats/safetensors.h"
#include "onmt/formats/zip.h"
#include "tests/end_to_end/programs.h"

// Python's own readers check the same exports in bench/exports.py.
namespace onmt::testing {
namespace {

using ::testing::Contains;
using ::testing::Key;

class Publishing : public Programs {
 protected:
  Publishing() {
    std::filesystem::copy(
        source_path("tests/fixtures/huggingface"), folder_.path(),
        std::filesystem::copy_options::recursive | std::filesystem::copy_options::skip_existing);
    write("tune.yaml",
          "data: {batch: {path_src: batch.en, path_tgt: batch.de}}\nlearning_rate: 0.01\n"
          "batch_size: 8\nseed: 1\ntrain_steps: 6\nsave_model: run/m\noverwrite: true\n");
  }

  std::string release(const std::string& format, const std::string& output) const {
    return fmt::format("onmt_release_model -format {} -output {} -model ", format, output);
  }

  nlohmann::json json_in(const std::string& name) const {
    return nlohmann::json::parse(bytes(name));
  }

  std::map<std::string, std::string> entries_of(const std::string& archive) const {
    const std::string whole = bytes(archive);
    std::map<std::string, std::string> entries;
    for (const ZipEntry& entry : stored_zip_entries(whole))
      entries.emplace(entry.name, entry.bytes);
    return entries;
  }
};

// One vocabulary and subword model for both sides, learnt from the corpus.
const std::string kShared =
    " -share_vocab -src_vocab both.vocab -src_subword_model both.model -tgt_subword_model "
    "both.model -learn_subwords_size 100";

TEST_F(Publishing, AnOpenNmtModelGoesBackAsItCame) {
  for (const std::string name : {"plain", "alibi", "biases_tied_gelu", "concat_sinusoids",
                                 "multiquery", "rms_gated_silu", "rotary", "shaw", "t5_buckets"}) {
    SCOPED_TRACE(name);
    succeed(release("opennmt-py", "back.pt") + name + ".pt");
    const OpenNmtCheckpoint theirs = read_opennmt_checkpoint(folder_ / (name + ".pt"));
    const OpenNmtCheckpoint ours = read_opennmt_checkpoint(folder_ / "back.pt");
    EXPECT_EQ(ours.source_tokens, theirs.source_tokens);
    EXPECT_EQ(ours.target_tokens, theirs.target_tokens);
    for (const char* key : {"heads", "layer_norm", "pos_ffn_activation_fn", "add_qkvbias",
                            "position_encoding", "max_relative_positions", "share_embeddings"}) {
      EXPECT_EQ(ours.options.at(key), theirs.options.at(key));
    }
    EXPECT_EQ(ours.tensors.size(), theirs.tensors.size());
    for (const auto& [tensor_name, original] : theirs.tensors) {
      const TensorView* written = find_tensor(ours.tensors, tensor_name);
      ASSERT_NE(written, nullptr) << tensor_name;
      if (tensor_name.ends_with(".pe")) {  // The fixtures have only the table's first rows.
        EXPECT_THAT(written->shape, ElementsAre(5000, 1, original.shape.back()));
        const std::vector<float> wanted = floats(std::string(original.bytes));
        const std::vector<float> found = floats(std::string(written->bytes));
        for (std::size_t i = 0; i < std::min<std::size_t>(wanted.size(), 2000); ++i)
          ASSERT_NEAR(found[i], wanted[i], 1e-4);
      } else {
        EXPECT_TRUE(written->shape == original.shape && written->bytes == original.bytes)
            << tensor_name;
      }
    }
  }
  EXPECT_THAT(run(release("opennmt-py", "no.pt") + "marian"),
              Refuses({"post_norm: true", "position_encoding_type: SinusoidalMarian"}));
  EXPECT_FALSE(exists("no.pt"));
}

TEST_F(Publishing, TwinsAreRotatedAndResumeExactly) {
  const std::string flags = "-save_format pytorch -save_checkpoint_steps 2 -keep_checkpoint 2";
  train(flags);
  EXPECT_FALSE(exists("run/m_step_2.pt"));
  const Tensors straight = tensors(at_step(6));
  EXPECT_THAT(train(flags + " -train_from run/m_step_4.pt"), Says({"Resuming from"}));
  EXPECT_THAT(differences(straight, tensors(at_step(6))), IsEmpty());
  EXPECT_TRUE(exists("run/m.earlier-1/m_step_6.pt"));

  // By itself it has the same weights, but no subword model.
  succeed("cp run/m_step_6.pt alone.pt");
  EXPECT_EQ(scores("alone.pt", kSubwords), scores("run/m_step_6.pt"));
  EXPECT_THAT(run(release("pytorch", "run/m_step_6.pt") + "run/m_step_6.pt"),
              Refuses({"also an input"}));

  succeed("rm run/m_step_6.pt");
  train(flags + " -resume");
  EXPECT_EQ(bytes("run/m_step_6.pt"), bytes("alone.pt"));
}

TEST_F(Publishing, AFileThatIsNoTwinIsReadAsItselfAndNeverLost) {
  succeed("mkdir run; cp plain.pt run/m_step_2.pt; cp plain.pt run/m_step_6.pt");
  train("-save_checkpoint_steps 2 -keep_checkpoint 1 -train_steps 4");
  EXPECT_EQ(bytes("run/m_step_2.pt"), bytes("plain.pt"));
  succeed("cp plain.pt run/m_step_4.pt");
  EXPECT_EQ(scores("run/m_step_4.pt", kSubwords), scores("plain.pt", kSubwords));
  EXPECT_THAT(train("-resume -save_format pytorch"), Says({"is now run/m_step_6.pt.earlier-1"}));
  EXPECT_EQ(bytes("run/m_step_6.pt.earlier-1"), bytes("plain.pt"));
}

TEST_F(Publishing, WhatOpenNmtLacksStillTrainsTheSame) {
  train("-post_norm -save_model plain/m");
  const Outcome outcome = train("-post_norm -save_format pytorch");
  EXPECT_THAT(outcome, Says({"no .pt is written", "post_norm: true"}));
  EXPECT_FALSE(exists("run/m_step_6.pt"));
  EXPECT_THAT(differences(tensors(at_step(6, "plain/m")), tensors(at_step(6))), IsEmpty());
}

TEST_F(Publishing, ACheckpointCarriesItsTokeniser) {
  write("cased.txt", "NATO sees WiFi, too.\nThe 2,000 DOGS (no)!\n");
  write("run.yaml", R"(extends: tiny
data: {cased: {path_src: cased.txt, path_tgt: cased.txt}}
transforms: [onmt_tokenize]
src_onmttok_kwargs: {mode: aggressive, joiner_annotate: true, case_markup: true}
src_subword_type: bpe
src_subword_model: merges
src_vocab: both.vocab
share_vocab: true
layers: 1
hidden_size: 32
transformer_ff: 32
dropout: 0
batch_size: 128
warmup_steps: 50
train_steps: 150
seed: 1
save_model: run/m
)");
  train();
  EXPECT_THAT(bytes("merges"), Not(ContainsRegex("[A-Z]")));
  succeed("rm merges both.vocab");
  EXPECT_EQ(succeed("onmt_translate -src cased.txt -output - -model " + at_step(150)).output,
            bytes("cased.txt"));
}

// Our reader of such folders is itself held to `transformers`, in pretrained_test.cpp.
TEST_F(Publishing, ATunedModelGoesBackToItsFamily) {
  write("words", "Nachbar\t9\n{\t9\n");
  const std::string adapters = " -lora_layers linear_query w_1 -lora_embedding";
  const std::string words = " -update_vocab -reset_optim all -src_vocab words";
  for (const auto& [family, languages, tuning] : std::vector<std::array<std::string, 3>>{
           {"marian", " -tgt_lang deu", words},
           {"m2m100", " -src_lang en -tgt_lang de", adapters},
           {"nllb", " -src_lang eng_Latn -tgt_lang deu_Latn", words},
           {"bart", "", adapters + words},
           {"t5", " -tgt_lang de", adapters + words},
           {"madlad", " -tgt_lang de", ""}}) {
    SCOPED_TRACE(family);
    succeed(
        fmt::format("onmt_train -config tune.yaml -train_from {}{}{}", family, languages, tuning));
    succeed(release("huggingface", "out") + at_step(6));
    EXPECT_EQ(json_in("out/config.json")["model_type"],
              json_in(family + "/config.json")["model_type"]);
    EXPECT_THAT(scores("out", languages), AreNear(scores(at_step(6)), 1e-3));
    const std::string translate =
        fmt::format("onmt_translate -src varied.src -verbatim -output -{} -model ", languages);
    EXPECT_EQ(succeed(translate + "out").output, succeed(translate + at_step(6)).output);
  }
}

TEST_F(Publishing, AModelFromScratchGoesToAFamilyOrIsToldWhyNot) {
  train(kShared + " -valid_steps 6 -valid_metrics BLEU -label_smoothing 0.25");
  succeed(release("huggingface", "out") + at_step(6) + " -src_lang en -tgt_lang de");
  EXPECT_EQ(json_in("out/config.json")["model_type"], "pegasus");
  const double perplexity = records("valid").back()["ppl"];
  EXPECT_THAT(bytes("out/README.md"),
              AllOf(HasSubstr(R"(language: ["en","de"])"), HasSubstr("label_smoothing: 0.25"),
                    HasSubstr(fmt::format("| Perplexity | {:.2f} |", perplexity)),
                    HasSubstr("| BLEU |"), Not(HasSubstr("batch.en")), Not(HasSubstr("both."))));

  // Its norms have an epsilon of 1e-5 for our 1e-6, so the residual stream is larger by the root
  // of 10.
  const std::vector<float> ours = floats(tensors(at_step(6)).at("model/encoder.embedding.weight"));
  const std::vector<float> theirs =
      floats(tensors("out/model.safetensors").at("model.shared.weight"));
  for (std::size_t i = 0; i < ours.size(); ++i)
    ASSERT_NEAR(theirs.at(i), ours[i] * std::sqrt(10), 1e-5);

  EXPECT_THAT(
      run(release("huggingface", "no") + "rotary.pt" + kSubwords),
      Refuses({"max_relative_positions: -1", "position_encoding: false", "share_vocab: false"}));
  EXPECT_THAT(run(release("huggingface", "no") + "plain.pt"), Refuses({"no subword model"}));
  EXPECT_FALSE(exists("no"));
}

TEST_F(Publishing, PiecesThatTheVocabularyLacksAreReadAsUnknownAndNeverWritten) {
  constexpr std::size_t kKept = 60;
  constexpr std::size_t kWidth = 16;
  train(fmt::format("{} -src_vocab_size {} -vocab_size_multiple 1", kShared, kKept));
  succeed(release("huggingface", "out") + at_step(6));
  const std::size_t size = json_in("out/tokenizer.json")["model"]["vocab"].size();
  ASSERT_GT(size, kKept);
  const Tensors weights = tensors("out/model.safetensors");
  const std::vector<float> bias = floats(weights.at("final_logits_bias"));
  const std::vector<float> table = floats(weights.at("model.encoder.embed_tokens.weight"));
  for (std::size_t id = kKept; id < size; ++id) {
    EXPECT_LT(bias.at(id), -1000);
    for (std::size_t i = 0; i < kWidth; ++i) ASSERT_EQ(table.at(id * kWidth + i), table[i]);
  }
}

TEST_F(Publishing, OnlyAnEarlierExportIsReplaced) {
  succeed(release("huggingface", "out") + "t5");
  succeed(release("huggingface", "out") + "bart");
  EXPECT_THAT(files_in("out"), Not(Contains("tokenizer.json")));
  EXPECT_THAT(run(release("huggingface", "out") + "out"), Refuses({"also an input"}));
  EXPECT_THAT(run(release("huggingface", "marian") + "bart"),
              Refuses({"not from an earlier export"}));
  EXPECT_THAT(run(release("huggingface", ".") + "bart"), Refuses({"README.md: this is not from"}));
}

TEST_F(Publishing, AnArgosPackageHoldsAllThatItNeeds) {
  const std::string command = release("argos", "dist/p.argosmodel");
  succeed(command + "nllb -src_lang eng_Latn -tgt_lang deu_Latn -package_version 2.1");
  EXPECT_THAT(files_in("dist"), ElementsAre("p.argosmodel"));
  const auto entries = entries_of("dist/p.argosmodel");
  const auto entry = [&](const std::string& name) {
    return entries.at("translate-en_de-2_1/" + name);
  };
  const auto metadata = nlohmann::json::parse(entry("metadata.json"));
  EXPECT_EQ(metadata["to_name"], "German");
  EXPECT_EQ(metadata["target_prefix"], "deu_Latn");
  const auto config = nlohmann::json::parse(entry("model/config.json"));
  EXPECT_TRUE(config["add_source_bos"] == true && config["add_source_eos"] == true);
  EXPECT_EQ(config["bos_token"], "eng_Latn");
  EXPECT_THAT(entries, Contains(Key(HasSubstr("/minisbd/"))));
  succeed(release("ctranslate2", "ct2") + "nllb");
  EXPECT_TRUE(entry("model/model.bin") == bytes("ct2/model.bin"));

  EXPECT_THAT(run(command + "plain.pt" + kSubwords), Refuses({"needs -src_lang"}));
  EXPECT_THAT(run(command + "plain.pt -src_lang ../x -tgt_lang de" + kSubwords),
              Refuses({"only letters"}));
  EXPECT_THAT(run(command + "t5 -src_lang en -tgt_lang de"),
              Refuses({"more than one token before"}));
  EXPECT_THAT(run(command + "bart -src_lang en -tgt_lang en"), Refuses({"byte-level BPE"}));
}

}  // namespace
}  // namespace onmt::testing
