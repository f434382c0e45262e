// Runs onmt_tokenize alone from file to file, and says how long that took. Tabs separate tokens.
#include <fmt/format.h>

#include <chrono>
#include <fstream>

#include "onmt/options/config.h"
#include "onmt/text/subword_spec.h"
#include "onmt/text/tokenizer/onmt_tokenizer.h"

int main(int argc, char** argv) try {
  using namespace onmt;
  TransformOptions options;
  std::string input;
  std::string output;
  bool undo = false;
  OptionSet declared;
  declared("input", input, "Lines of text, or of tokens.");
  declared("output", output, "The file to write.");
  declared("undo", undo, "Detokenise.");
  options.describe(declared);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  auto config = load_flags("tokenizer_bench", "Times the source's tokeniser.", declared, arguments);
  if (config.reply) {
    fmt::print("{}", *config.reply);
    return 0;
  }
  config.problems.report();
  SubwordSpec spec;
  spec.update(options.sides.src);
  auto tokenizer = spec.load(TransformKind::onmt_tokenize, Side::src);
  if (!tokenizer)
    tokenizer = std::make_shared<OnmtTokenizer>(TokenizerSettings::parse(spec.kwargs, "kwargs"));

  const auto start = std::chrono::steady_clock::now();
  std::ifstream lines(input);
  if (!lines) throw InputError({input}, "it cannot be read");
  std::ofstream results(output);
  for (std::string line; std::getline(lines, line);) {
    results << (undo ? tokenizer->decode(split_fields(line, '\t'))
                     : join(tokenizer->encode({line}, {}), "\t"))
            << '\n';
  }
  results.close();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("Seconds: {:.6f}\n", elapsed.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
