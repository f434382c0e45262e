#include "onmt/options/render.h"

#include <fmt/format.h>

#include <cstdlib>

#include "tests/options/loading.h"
#include "tests/support/option_tables.h"

namespace onmt::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Render, HelpShowsDefaultsRatherThanPresentValues) {
  EXPECT_THAT(Start(Program::train, {"-heads", "2", "-help"}).loaded.reply.value_or(""),
              AllOf(HasSubstr("\nModel:\n"), HasSubstr("  -config <text>\n"),
                    HasSubstr("  -heads <integer>\n      Attention heads. Default: 8.\n"),
                    HasSubstr("  -optim {sgd,adam,fusedadam}\n"),
                    HasSubstr("  -dropout <number> ...\n"), HasSubstr("  -add_qkvbias\n")));
}

TEST(Render, MarkdownKeepsItsTablesWhole) {
  const Declared<SampleTraining> run;
  EXPECT_THAT(
      markdown_reference(run.options),
      AllOf(HasSubstr("| `dropout` | list: number, from 0 to 1 | `[0.3]` | Dropout rates. |"),
            HasSubstr(R"(Prefix of \<save_model>_step_N \| its log.)")));
  EXPECT_THAT(markdown_foreign_keys(std::vector{&run.options}),
              HasSubstr("| `int8` | Read as `precision: int8` |"));
}

TEST(Render, BashCompletesFlagsAndChoices) {
  const TempDir dir;
  const std::string script = dir.write(
      "try.sh", Start(Program::train, {"-bash_completion"}).loaded.reply.value_or("") + R"(
try() { COMP_WORDS=(onmt_train "$@"); COMP_CWORD=$#; _onmt_train; echo "${COMPREPLY[*]}"; }
try -warm; try --enc_; try -optim a; try -config x
)");
  // NOLINTNEXTLINE(bugprone-command-processor): Bash is what is being tested against.
  ASSERT_EQ(std::system(fmt::format("bash '{}' >'{}'", script, dir / "out").c_str()), 0);
  EXPECT_THAT(file_lines(dir / "out"),
              ElementsAre("-warmup_steps", "--enc_layers --enc_hid_size", "adam", ""));
}

}  // namespace
}  // namespace onmt::testing
