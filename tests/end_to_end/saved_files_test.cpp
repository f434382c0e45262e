// Corpora, vocabularies, input text and configs, as people and their editors save them.
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

const std::string kTrainTiny = "onmt_train -config run.yaml ";

class SavedFiles : public Programs {
 protected:
  // The tensors and the translations that come of the files in a folder.
  Tensors result_in(const std::string& folder) const {
    Tensors result;
    result["translations"] = succeed(fmt::format("cd '{}' && {} && onmt_translate -model plain.pt "
                                                 "-src probe.en -output - -beam_size 1 {}",
                                                 folder, kTrainTiny, kSubwords))
                                 .output;
    result["validation"] = records("valid", folder + "/run/m").at(0)["xent"].dump();
    result.merge(tensors(at_step(6, folder + "/run/m")));
    return result;
  }
};

TEST_F(SavedFiles, GiveTheCleanFilesModelAndTranslations) {
  const Tensors expected = result_in(".");
  const std::map<std::string, std::string> filters{
      {"crlf and a mark", R"(printf '\xef\xbb\xbf'; sed 's/$/\r/')"},
      {"no final newline", "head -c -1"},
      {"gzip", "gzip"},
      {"utf-16", R"(printf '\xff\xfe'; sed 's/$/\r/' | iconv -f utf8 -t utf16le)"},
      {"all at once", R"({ printf '\xfe\xff'; head -c -1 | iconv -f utf8 -t utf16be; } | gzip)"}};
  for (const auto& [name, filter] : filters) {
    succeed(fmt::format(
        "mkdir '{0}' && cp plain.pt spm.model '{0}' && "
        "for file in run.yaml {{batch,probe,vocab}}.{{en,de}}; do ({1}) <$file >'{0}'/$file; done",
        name, filter));
    EXPECT_THAT(differences(result_in(name), expected), IsEmpty()) << name;
  }
}

TEST_F(SavedFiles, MayHaveAnyNameOrBothSidesInOne) {
  train();
  const std::string folder = "Données de l'été";
  write(folder + "/vocab, ünï.en", bytes("vocab.en"));
  write(folder + "/both #1.tsv", succeed("paste batch.en batch.de").output);
  train(fmt::format(R"(-data 'batch: {{path_tsv: "'"{0}"'/both #1.tsv"}}' )"
                    R"(-src_vocab "{0}/vocab, ünï.en" -save_model "{0}/ü m")",
                    folder));
  EXPECT_THAT(differences(tensors(at_step(6, folder + "/ü m")), tensors(at_step(6))), IsEmpty());
}

TEST_F(SavedFiles, OddCharactersShiftNoLineAndBadBytesCostOnePair) {
  write("batch.en", "a\rb\u2028c\u0085d\ve\ff\nbad \xFF byte\n" + bytes("batch.en"));
  write("batch.de", "ein Hund\nein Hund\n" + bytes("batch.de"));
  EXPECT_THAT(train("-train_steps 0 -single_pass"),
              Says({"batch.en:2: ", "read 18 = kept 17 + dropped 1 (invalid UTF-8: 1)"}));
}

TEST_F(SavedFiles, WhatCannotBeReadIsRefusedByName) {
  const std::map<std::string, std::string> causes{
      {"tr '\\n' '\\r'", "CR alone"},
      {"iconv -f utf8 -t utf16le", "UTF-16 without a byte-order mark"},
      {"sed 's/^/\\xe4/'", "not valid UTF-8"},
      {"gzip | head -c 100", "truncated"}};
  for (const auto& [filter, cause] : causes) {
    succeed(fmt::format("({}) <batch.de >odd", filter));
    EXPECT_THAT(run(kTrainTiny + "-data 'a: {path_src: batch.en, path_tgt: odd}'"),
                Refuses({"odd:", cause}));
  }
  EXPECT_FALSE(exists(at_step(6)));
}

}  // namespace
}  // namespace onmt::testing
