// A model that is damaged, or is used wrongly, does not pass in silence.
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

class MisusedModels : public Programs {
 protected:
  MisusedModels() {
    std::filesystem::copy(
        source_path("tests/fixtures/huggingface"), folder_.path(),
        std::filesystem::copy_options::recursive | std::filesystem::copy_options::skip_existing);
  }

  Outcome translate(const std::string& model, const std::string& text = "A dog.\n") const {
    write("in", text);
    return run("onmt_translate -src in -output - -max_length 4 -model " + model);
  }

  const std::string nllb_ = "nllb -src_lang eng_Latn -tgt_lang deu_Latn";
};

TEST_F(MisusedModels, MergesThatAreEmptyOrCutShortAreReplacedOrRefused) {
  const std::string whole = bytes("bart/merges.txt");
  const std::string tokens =
      "onmt_translate -model bart -src varied.src -tgt varied.tgt -score_only -output -";
  const std::string expected = succeed(tokens).output;
  write("bart/merges.txt", "");
  EXPECT_EQ(succeed(tokens).output, expected);

  succeed("rm bart/tokenizer.json");
  for (const std::size_t kept : {std::size_t{0}, whole.find('\n', whole.size() / 2)}) {
    write("bart/merges.txt", whole.substr(0, kept));
    EXPECT_THAT(translate("bart"), Refuses({"bart/merges.txt: it lacks the merges"}));
  }
}

TEST_F(MisusedModels, WeightsThatEndInZerosAreNamed) {
  for (const std::string& model : Lines{"bart", "marian", nllb_})
    EXPECT_THAT(translate(model).log, Not(HasSubstr("zeros")));
  std::string weights = bytes("bart/model.safetensors");
  std::fill(weights.end() - std::ssize(weights) / 4, weights.end(), '\0');
  write("bart/model.safetensors", weights);
  EXPECT_THAT(translate("bart"),
              Says({"bart: these tensors hold stretches of zeros", "shared.weight"}));
}

TEST_F(MisusedModels, ALineWithNothingToTranslateGivesABlankLine) {
  const std::string nothing = "\u00a0\n\u3000 \u2003\n\u200b\n\ufeff\u00ad\n";
  for (const std::string& model : Lines{"marian -tgt_lang deu", nllb_})
    EXPECT_EQ(translate(model + " -min_length 3", nothing).output, "\n\n\n\n") << model;
  EXPECT_EQ(translate("marian -min_length 3", ">>deu<<\n").output, "\n");
  EXPECT_EQ(translate(nllb_ + " -min_length 3", "deu_Latn\n\ufe0f\n\u3164\u034f\n").output,
            "\n\n\n");
  EXPECT_EQ(translate("bart -min_length 3", "\u00a0\n").output, "\n");
}

TEST_F(MisusedModels, AMisspeltLanguageTagIsNamedByLine) {
  const Outcome outcome =
      translate("marian", ">>deu<< A dog.\n>>due<<A dog.\n>>deu< A dog.\n>> A dog.\n");
  EXPECT_THAT(outcome, Says({"in:2: the model has no tag '>>due<<'; it has >>deu<<",
                             "in:3: the model has no tag '>>deu<'"}));
  EXPECT_THAT(outcome.log,
              AllOf(Not(HasSubstr("in:1: the model")), Not(HasSubstr("in:4: the model"))));
}

TEST_F(MisusedModels, ALineWithMoreTokensThanPositionsIsNamed) {
  std::string text = "A dog.\n";
  for (int word = 0; word < 1100; ++word) text += "a ";
  for (const std::string name : {"marian", "bart"}) {
    const int positions =
        nlohmann::json::parse(bytes(name + "/config.json"))["max_position_embeddings"];
    const Outcome outcome = translate(name + " -verbatim", text);
    EXPECT_THAT(outcome, Says({"in:2: the text has", fmt::format("has {} positions", positions)}));
    EXPECT_THAT(outcome.log, Not(HasSubstr("in:1: the text has")));
  }
  EXPECT_THAT(translate("marian", text).log, Not(HasSubstr("positions")));
}

TEST_F(MisusedModels, AnExportSaysWhatItsInputNeeds) {
  const std::string release = "onmt_release_model -format ctranslate2 -output ct2 -model ";
  EXPECT_THAT(run(release + "marian"), Says({"Put </s> after its tokens", ">>deu<<"}));
  EXPECT_THAT(bytes("ct2/INPUT.txt"), AllOf(HasSubstr("source.spm"), HasSubstr("</s>")));
  EXPECT_THAT(succeed(release + "plain.pt" + kSubwords).log,
              AllOf(HasSubstr("source.spm"), Not(HasSubstr("</s>"))));
  EXPECT_FALSE(exists("ct2/INPUT.txt"));
}

}  // namespace
}  // namespace onmt::testing
