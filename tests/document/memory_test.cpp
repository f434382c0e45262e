#include "tests/document/support.h"

namespace onmt::testing {
namespace {

class Memory : public ::testing::Test {
 protected:
  std::string run(const std::string& text, const char* settings = "one") {
    model_.seen.clear();
    TranslationMemory memory(path_, {"en", "de"}, settings);
    TextTranslator translator({}, model_);
    translator.memory = &memory;
    const Document document = translator.read({text, {"in"}});
    const std::string result = translator.translate({&document, 1})[0][0].text;
    memory.save();
    return result;
  }

  TempDir folder_;
  std::string path_ = folder_ / "memory.tmx";
  FakeModel model_;
};

TEST_F(Memory, ASecondRunTranslatesOnlyWhatChanged) {
  run("A <b>cat</b> & %s. A dog.");
  EXPECT_EQ(run("A <b>cat</b> & %s. A cow."), "A <b>CAT</b> & %s. A COW.");
  EXPECT_THAT(model_.seen, ElementsAre("A cow."));
}

TEST_F(Memory, OtherSettingsReuseOnlyWhatWasCorrected) {
  run("A cat. A dog.");
  std::string text = file_bytes(path_);
  replace_all(text, "A CAT.", "Eine Katze.");
  folder_.write("memory.tmx", text);
  EXPECT_EQ(run("A cat. A dog.", "two"), "Eine Katze. A DOG.");
  EXPECT_THAT(model_.seen, ElementsAre("A dog."));
}

TEST_F(Memory, AnotherProgramsFileIsOnlyRead) {
  const std::string theirs =
      R"(<tmx><header creationtool="x"/><body><tu><tuv xml:lang="EN-US"><seg>Open %s. Now.</seg></tuv><tuv xml:lang="de-DE"><seg>%s jetzt öffnen.</seg></tuv></tu></body></tmx>)";
  folder_.write("memory.tmx", theirs);
  for (const std::size_t sentences : {1, 0}) {
    EXPECT_EQ(run("Open %s. Now.\nA dog."), "%s jetzt öffnen.\nA DOG.");
    EXPECT_EQ(model_.seen.size(), sentences);
  }
  EXPECT_EQ(file_bytes(path_), theirs);
}

}  // namespace
}  // namespace onmt::testing
