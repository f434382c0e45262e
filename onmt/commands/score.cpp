#include <nlohmann/json.hpp>

#include "onmt/base/atomic_file.h"
#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/commands/config.h"
#include "onmt/data/scratch_space.h"
#include "onmt/metrics/bootstrap.h"
#include "onmt/train/text_metrics.h"

namespace onmt {
namespace {

struct ScoredFile {
  std::string name;
  std::vector<std::string> lines;
};

// One metric's verdict on all systems.
struct ScoreColumn {
  Criterion criterion;
  std::string name;  // sacreBLEU's.
  std::string signature;
  std::vector<Estimate> estimates;
};

ScoredFile read_scored_file(TextSource source) {
  LineReader reader(std::move(source));
  ScoredFile file{reader.name()};
  while (const std::optional<Line> line = reader.next()) {
    if (line->cut) throw InputError(reader.location(), "the line is too long to be a segment");
    if (!line->valid_utf8) throw InputError(reader.location(), "invalid UTF-8; convert the file");
    file.lines.emplace_back(line->text);
  }
  return file;
}

std::vector<ScoredFile> read_scored_files(std::span<const std::string> paths,
                                          const ScratchSpace& scratch) {
  std::vector<ScoredFile> files;
  for (const std::string& path : paths) files.push_back(read_scored_file(scratch.open(path)));
  return files;
}

// Editors leave blank lines at the end. A file that has fewer lines may have lost any of them.
void drop_blank_ends(std::span<ScoredFile> systems, std::span<ScoredFile> references) {
  std::size_t shortest = SIZE_MAX;
  for (const std::span<ScoredFile> files : {systems, references}) {
    for (const ScoredFile& file : files) shortest = std::min(shortest, file.lines.size());
  }
  for (const std::span<ScoredFile> files : {systems, references}) {
    for (ScoredFile& file : files) {
      if (std::all_of(file.lines.begin() + shortest, file.lines.end(), is_blank))
        file.lines.resize(shortest);
    }
  }
}

// By sacreBLEU's rule.
void warn_if_tokenised(const ScoredFile& file) {
  constexpr std::int64_t kManyLines = 100;
  const auto count = std::ranges::count_if(
      file.lines, [](const std::string& line) { return line.ends_with(" ."); });
  if (count < kManyLines && 2 * count <= std::ssize(file.lines)) return;
  log::warning(
      "{}: {} lines end in ' .', so it seems to be tokenised. Detokenise it, or its scores cannot "
      "be compared with others'",
      file.name, count);
}

void require_line_for_line(std::span<const ScoredFile> files, const ScoredFile& reference) {
  if (reference.lines.empty()) throw InputError({reference.name}, "the file is empty");
  for (const ScoredFile& file : files) {
    if (file.lines.size() == reference.lines.size()) continue;
    throw InputError(fmt::format("{} has {} lines but {} has {}; they must match line for line",
                                 file.name, file.lines.size(), reference.name,
                                 reference.lines.size()));
  }
}

ScoreColumn score_systems(Criterion criterion, BleuTokenizer tokenizer,
                          std::span<const ScoredFile> systems,
                          std::span<const ScoredFile> references, int resamples) {
  const std::unique_ptr<Metric> metric = make_metric(criterion, tokenizer);
  std::vector<std::vector<Metric::Counts>> counts(systems.size());
  for (std::size_t line = 0; line < references.front().lines.size(); ++line) {
    std::vector<std::string_view> wanted;
    for (const ScoredFile& reference : references) wanted.emplace_back(reference.lines[line]);
    for (std::size_t system = 0; system < systems.size(); ++system)
      counts[system].push_back(metric->count(systems[system].lines[line], wanted));
  }
  return {criterion, metric->name(), signature(*metric, references.size(), resamples),
          bootstrap(*metric, counts, resamples)};
}

std::string scores_as_text(std::span<const ScoreColumn> columns,
                           std::span<const ScoredFile> systems) {
  constexpr double kSignificant = 0.05;
  std::string text;
  for (const ScoreColumn& column : columns) {
    text += fmt::format("{}|{}\n", column.name, column.signature);
    for (std::size_t system = 0; system < systems.size(); ++system) {
      const auto& [score, margin, p_value] = column.estimates[system];
      text += fmt::format("  {:6.2f} ± {:.2f}  {}", score, margin, systems[system].name);
      if (p_value) {
        text += fmt::format("  ({:+.2f}, p = {:.3f}: {})", score - column.estimates.front().score,
                            *p_value, *p_value < kSignificant ? "significant" : "may be chance");
      }
      text += '\n';
    }
  }
  return text;
}

std::string scores_as_json(std::span<const ScoreColumn> columns,
                           std::span<const ScoredFile> systems) {
  using nlohmann::ordered_json;
  ordered_json all;
  for (std::size_t system = 0; system < systems.size(); ++system) {
    ordered_json record{{"system", systems[system].name}};
    for (const ScoreColumn& column : columns)
      record[criterion_name(column.criterion)] = column.estimates[system].score;
    for (const ScoreColumn& column : columns) {
      const char* key = criterion_name(column.criterion);
      const Estimate& estimate = column.estimates[system];
      record["margin"][key] = estimate.margin;
      if (estimate.p_value) record["p_value"][key] = *estimate.p_value;
      record["signature"][key] = column.signature;
    }
    all.push_back(std::move(record));
  }
  return all.dump(2, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace

void score_command(Arguments arguments) {
  std::vector<std::string> hypothesis_paths{"-"};
  std::vector<std::string> reference_paths;
  std::vector<Criterion> metrics{Criterion::bleu, Criterion::chrf, Criterion::ter};
  BleuTokenize bleu_tokenize;
  int resamples = 1000;
  bool json = false;
  OptionSet options;
  options("hyp", hypothesis_paths,
          "Each system's translations; - is standard input. The first is the others' baseline.");
  options("ref", reference_paths, "One or more files of references.");
  options("metrics", metrics, criteria({Criterion::bleu, Criterion::chrf, Criterion::ter}),
          "The scores to give; TER takes much the longest.");
  bleu_tokenize.describe(options);
  options("resamples", resamples, within(100, 1e6), "For the intervals and the paired test.");
  options("json", json, "Print a list with an object for each system, at full precision.");
  if (!read_flags("onmt_score", "Scores translations, and tells whether two systems differ.",
                  options, arguments, {"ref"})) {
    return;
  }
  if (hypothesis_paths.empty()) throw InputError("-hyp needs a file");
  if (metrics.empty()) throw InputError("-metrics needs one of BLEU, chrF and TER");

  std::vector<std::string> paths = reference_paths;
  paths.insert(paths.end(), hypothesis_paths.begin(), hypothesis_paths.end());
  ScratchSpace scratch;
  scratch.drain_pipes(paths);
  std::vector<ScoredFile> references = read_scored_files(reference_paths, scratch);
  std::vector<ScoredFile> systems = read_scored_files(hypothesis_paths, scratch);
  drop_blank_ends(systems, references);
  require_line_for_line(references, references.front());
  require_line_for_line(systems, references.front());

  if (bleu_tokenize.tokenizer != BleuTokenizer::none)
    std::ranges::for_each(systems, warn_if_tokenised);
  BleuTokenizerChooser script;
  for (const std::string& line : references.front().lines) script.add(line);
  warn_of_unfit_metrics(metrics, bleu_tokenize, script.choice());
  const BleuTokenizer tokenizer = bleu_tokenize.tokenizer.value_or(script.choice());
  std::vector<ScoreColumn> columns;
  columns.reserve(metrics.size());
  for (const Criterion criterion : metrics)
    columns.push_back(score_systems(criterion, tokenizer, systems, references, resamples));
  write_file("-", (json ? scores_as_json : scores_as_text)(columns, systems));
}

}  // namespace onmt
