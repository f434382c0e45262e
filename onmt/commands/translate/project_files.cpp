#include "onmt/commands/translate/project_files.h"

#include <filesystem>
#include <set>
#include "onmt/base/log.h"
#include "onmt/document/formats/formats.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;

// Empty for a file that is left alone. A src_format picks the files of its kind.
std::string format_in_folder(const fs::path& path, const DocumentOptions& options) {
  const std::string& given = options.src_format;
  const bool is_for_text = given == "text" || given == "lines";
  if (case_folded(path.extension().string()) == ".txt")
    return is_for_text ? given : given == "auto" ? "lines" : "";
  const FileFormat* format = format_of_file(path.string());
  if (format == nullptr || (!is_for_text && given != "auto" && given != format->name)) return "";
  return (format->name == "csv" || format->name == "tsv") && options.columns.empty()
             ? ""
             : std::string(format->name);
}

// Without hidden files, Word's locks and the output.
void add_folder(const fs::path& folder, const TranslateConfig& config,
                std::vector<ProjectFile>& files) {
  std::set<fs::path> found;
  std::error_code missing;
  for (fs::recursive_directory_iterator each(folder), end; each != end; ++each) {
    const std::string name = each->path().filename();
    if (name.starts_with('.') || name.starts_with("~$") ||
        fs::equivalent(*each, config.io.output, missing)) {
      each.disable_recursion_pending();
    } else if (each->is_regular_file()) {
      found.insert(*each);
    }
  }
  std::map<std::string, int> skipped;
  for (const fs::path& path : found) {
    const std::string format = format_in_folder(path, config.document);
    format.empty() ? void(++skipped[path.extension()]) : files.push_back({path, {}, format});
  }
  Tokens counts;
  for (const auto& [extension, count] : skipped)
    counts.push_back(
        fmt::format("{} {}", count, extension.empty() ? "without a suffix" : extension));
  if (!counts.empty()) {
    log::info("{}: leaving out {}{}", folder.string(), join(counts, ", "),
              skipped.contains(".csv") || skipped.contains(".tsv") ? "; tables need -columns" : "");
  }
}

fs::path absolute_path(const std::string& path) { return fs::absolute(path).lexically_normal(); }

// The deepest folder that holds all the sources.
fs::path common_folder(const Tokens& sources) {
  const auto folder_of = [](const std::string& source) {
    return (fs::is_directory(source) ? absolute_path(source + "/x") : absolute_path(source))
        .parent_path();
  };
  fs::path common = folder_of(sources.front());
  for (const std::string& source : sources) {
    while (*folder_of(source).lexically_relative(common).begin() == "..")
      common = common.parent_path();
  }
  return common;
}

}  // namespace

std::vector<ProjectFile> project_files(const TranslateConfig& config) {
  const OutputOptions& io = config.io;
  if (fs::exists(io.output) && !fs::is_directory(io.output))
    throw InputError({io.output}, "this is a file, but several sources need a folder as -output");
  std::vector<ProjectFile> files;
  for (const std::string& source : io.sources) {
    if (fs::is_directory(source)) {
      add_folder(source, config, files);
      continue;
    }
    if (!fs::is_regular_file(source)) throw InputError({source}, "there is no such file or folder");
    DocumentOptions options = config.document;
    options.choose_format(source);
    files.push_back({source, {}, options.src_format});
  }
  if (files.empty()) throw InputError({io.src}, "it has no file of a kind that can be translated");

  std::set<fs::path> named;
  std::erase_if(files, [&](const ProjectFile& file) {
    return !named.insert(absolute_path(file.source)).second;
  });
  std::set<fs::path> sources;
  for (const ProjectFile& file : files) sources.insert(fs::canonical(file.source));
  const fs::path common = common_folder(io.sources);
  static const Regex kCompression(R"((?i)\.(?:gz|bz2|xz|zst|lz4)$)");
  std::set<fs::path> outputs;
  for (ProjectFile& file : files) {
    file.output = io.output / absolute_path(file.source).lexically_relative(common);
    kCompression.replace_all(file.output, "");
    const fs::path place = fs::weakly_canonical(fs::absolute(file.output));
    if (sources.contains(place))
      throw InputError({file.output}, "this is also an input, which writing to it would destroy");
    if (!outputs.insert(place).second)
      throw InputError({file.output}, "two sources would be written to this file");
  }
  return files;
}

}  // namespace onmt
