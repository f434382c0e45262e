#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <sstream>

#include "onmt/options/config.h"
#include "tests/options/sample_options.h"

namespace {

using namespace onmt;
using Training = testing::Declared<testing::SampleTraining>;

// A file in memory, which leaves nothing behind.
std::string as_file(const std::string& bytes) {
  static const int file = memfd_create("config", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

void load(Program program, const std::vector<std::string>& arguments) {
  OptionSet vocab;
  Training train;
  testing::Declared<testing::SampleTranslation> translate;
  try {
    load_config(program, "", {vocab, train.options, translate.options}, arguments)
        .problems.throw_errors();
  } catch (const InputError&) {
    return;
  }
  // Whatever was accepted must survive a checkpoint.
  Training restored;
  restored.options.assign(train.options.values());
  if (restored.options.values() != train.options.values()) std::abort();
}

}  // namespace

// The first line holds flags, and the rest is the config.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  // No input may name a file outside the working directory, or write one with -save_config.
  if (input.find('/') != std::string::npos) return -1;
  const std::size_t line_end = std::min(input.find('\n'), input.size());
  std::vector<std::string> arguments;
  std::istringstream words(input.substr(0, line_end));
  for (std::string word; words >> word;) {
    if (word.find("-sa") != std::string::npos) return -1;
    arguments.push_back(word);
  }
  arguments.insert(arguments.end(), {"-config", as_file(input.substr(line_end))});
  load(Program::train, arguments);
  load(Program::translate, arguments);
  return 0;
}
