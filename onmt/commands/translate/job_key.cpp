#include "onmt/commands/translate/job_key.h"

#include <filesystem>
#include "onmt/base/mapped_file.h"
#include "onmt/base/phase.h"
#include "onmt/formats/checksum.h"
#include "onmt/interop/open_model.h"

namespace onmt {
namespace {

void add_files(const Tokens& paths, Checksum& checksum) {
  for (const std::string& path : paths) {
    if (!std::filesystem::is_regular_file(path)) continue;
    const MappedFile file(path);
    file.stream(file.bytes(), [&](std::string_view piece) { checksum.add(piece); });
  }
}

void add_options(const OptionSet& options, bool (*is_wanted)(const Option&), Checksum& checksum) {
  for (const Option& option : options.all()) {
    if (option.changes_results && option.name != "memory_limit" && is_wanted(option))
      checksum.add(option.name + ": " + option.text() + "\n");
  }
}

}  // namespace

std::string settings_key(const TranslateConfig& config) {
  const Phase phase("Taking the checksum of the model");
  Checksum checksum;
  add_options(
      config.options,
      [](const Option& option) {
        return option.name == "verbatim" ||
               (option.name != "model" && option.section != "Input and output" &&
                option.section != "Documents");
      },
      checksum);
  const auto& [src, tgt] = config.engine.transform.sides;
  add_files({src.subword_model, tgt.subword_model}, checksum);
  for (const std::string& model : config.engine.models) add_files(model_files(model), checksum);
  return checksum.hex();
}

std::string job_key(const TranslateConfig& config) {
  Checksum checksum;
  checksum.add(settings_key(config));
  const Phase phase("Taking the checksum of the input");
  add_options(config.options, [](const Option&) { return true; }, checksum);
  add_files({config.io.src, config.io.tgt, config.io.phrase_table, config.document.glossary},
            checksum);
  return checksum.hex();
}

}  // namespace onmt
