// Configs as people type them and as scripts dump them.
#include <yaml-cpp/yaml.h>

#include "tests/options/loading.h"

namespace onmt::testing {
namespace {

using SavedConfigs = Loading;

TEST_F(SavedConfigs, HaveSlipsInLayoutNamedByTheirCause) {
  using ::testing::HasSubstr;
  for (const char* yaml :
       {"seed: 1\ndata:\n\ta:\n\t\tpath_src: x\n", "seed: 1\ntranslate:\n\tbeam_size: 2\n",
        "translate:\n  beam_size: 2\n\tn_best: 2\n"}) {
    EXPECT_THAT(refusal(yaml), HasSubstr("run.yaml:3: this line is indented with a tab")) << yaml;
  }
  for (const char* yaml : {"seed: 1\n...\nheads: 2\n", "translate:\n  ...\n  n_best: 2\n"}) {
    EXPECT_THAT(refusal(yaml), HasSubstr("run.yaml:2: '...' ends a YAML document")) << yaml;
  }
  EXPECT_THAT(refusal("translate:\n\u00a0\u00a0n_best: 2\n"),
              HasSubstr("run.yaml:2: this line is indented with no-break"));
  EXPECT_THAT(refusal("```yaml\nseed: 1\n```\n"), HasSubstr("run.yaml:1: this is a Markdown"));
  EXPECT_THAT(refusal("seed:\u00a01\nheads: 2\n"), HasSubstr("run.yaml:1: a no-break space"));
  EXPECT_EQ(refusal("seed:\t1\n...\n"), "not refused");
}

TEST_F(SavedConfigs, WithBothNamesForTheWidthGetNoBiases) {
  EXPECT_FALSE(train("hidden_size: 32\nrnn_size: 32").train.add_qkvbias);
  EXPECT_FALSE(train("hidden_size: 32\nenc_rnn_size: 32").train.add_ffnbias);
  EXPECT_TRUE(train("rnn_size: 32", {"-hidden_size", "64"}).train.add_qkvbias);
}

TEST_F(SavedConfigs, MayWriteAPythonDictAsAMapping) {
  std::string kwargs;
  OptionSet options;
  options("kwargs", kwargs, "A dict.").python_dict();
  Problems problems;
  options.read(
      YAML::Load("kwargs: {mode: none, a: true, b: null, c: [], lang: 'no', joiner: \"'\"}"),
      {"run.yaml"}, problems);
  EXPECT_EQ(kwargs,
            R"({'mode': 'none', 'a': True, 'b': None, 'c': [], 'lang': 'no', 'joiner': "'"})");
}

}  // namespace
}  // namespace onmt::testing
