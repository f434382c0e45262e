#include "onmt/commands/translated_corpus.h"

#include <fmt/ranges.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "onmt/base/file_lock.h"
#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/base/phase.h"
#include "onmt/checkpoint/run_files.h"
#include "onmt/commands/process.h"
#include "onmt/commands/translate/translate_file.h"
#include "onmt/formats/checksum.h"
#include "onmt/interop/open_model.h"
#include "onmt/options/problems.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;

std::string checksum_of(const std::vector<std::string>& paths, std::string_view settings) {
  Checksum checksum;
  checksum.add(settings);
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    const MappedFile file(path);
    file.stream(file.bytes(), [&](std::string_view piece) { checksum.add(piece); });
  }
  return checksum.hex();
}

// A run's save_model stands for its best checkpoint. Empty if there is no such model.
std::string model_at(const std::string& name) {
  if (fs::exists(resolve_model_path(name))) return name;
  const RunFiles run(name);
  return run.steps().empty() ? "" : run.best().path;
}

// Its files are <save_model>.translated/<text and settings>-<models>.src and .tgt, by checksums.
class TranslatedCorpus {
 public:
  TranslatedCorpus(const TrainConfig& run, const CorpusOptions& corpus, Problems& problems)
      : corpus_(corpus), given_(corpus.given_side()), folder_(run.run.save_model + ".translated") {
    const Steps steps = run.data.steps_of(corpus);
    const auto& [from, into] = given_ == Side::src
                                   ? steps.language
                                   : Sided<std::string>{steps.language.tgt, steps.language.src};
    OptionValues settings = corpus.translation;
    if (!from.empty()) settings.emplace("src_lang", scalar::print(from));
    if (!into.empty()) settings.emplace("tgt_lang", scalar::print(into));
    settings.emplace("seed", "1");  // So that samples are the same for every student.
    job_.engine.device = run.device;
    check(job_.options.assign(settings, corpus.at.file), problems);
    for (const auto& entry : settings) {
      const Option* option = job_.options.find(entry.first);
      if (option != nullptr && option->changes_results && option->name != "memory_limit")
        settings_ += fmt::format("{}: {}\n", option->name, option->text());
    }
    job_.io.sources = {corpus.path[given_]};
    job_.io.resume = true;
    job_.document.src_format = "lines";
    job_.engine.replaces_transforms = settings.contains("transforms");
    std::ranges::transform(corpus.translated_by, std::back_inserter(job_.engine.models), model_at);
    job_.resolve(problems);
  }

  Sided<std::string> provide(c10::Device device, bool is_first) {
    const std::string stem = find_stem();
    const Sided<std::string> files{stem + ".src", stem + ".tgt"};
    if (is_first) {
      require_writable_folder(folder_);
      const FileLock lock(folder_ / "lock", "two runs cannot share a save_model");
      if (!fs::exists(files.tgt)) make(stem, device);
    }
    while (!fs::exists(files.tgt)) std::this_thread::sleep_for(std::chrono::seconds(1));
    log::info("Corpus '{}' and its translation are in {} and {}", corpus_.name, files.src,
              files.tgt);
    return files;
  }

 private:
  void check(const Tokens& unknown_keys, Problems& problems) const {
    const auto refuse = [&](const std::string& reason) {
      problems.error(corpus_.at, fmt::format("corpus '{}': {}", corpus_.name, reason));
    };
    for (const std::string& key : unknown_keys) refuse("onmt_translate has no option " + key);
    for (const char* key : {"model", "src", "tgt", "output", "notices", "strict", "resume",
                            "src_format", "n_best", "with_score", "score_only", "report_align"}) {
      if (corpus_.translation.contains(key))
        refuse(fmt::format("its translate cannot set {}", key));
    }
    if (fs::is_other(corpus_.path[given_]))
      refuse("a pipe cannot be translated for a run that may resume");
  }

  // A run outlives its teacher, as long as it is clear which translation was that teacher's.
  std::string find_stem() const {
    const Phase phase("Taking the checksum of the text and the model");
    const auto& [src, tgt] = job_.engine.transform.sides;
    const std::string text =
        checksum_of({job_.io.src, job_.document.glossary, src.subword_model, tgt.subword_model},
                    settings_ + std::string(side_name(given_)));
    const auto missing = std::ranges::find(job_.engine.models, "");
    if (missing == job_.engine.models.end()) {
      std::vector<std::string> files;
      for (const std::string& model : job_.engine.models)
        std::ranges::move(model_files(model), std::back_inserter(files));
      return folder_ / fmt::format("{}-{}", text, checksum_of(files, ""));
    }
    std::vector<fs::path> earlier;
    std::error_code no_folder;
    for (fs::path path : fs::directory_iterator(folder_, no_folder)) {
      if (path.filename().string().starts_with(text) && path.extension() == ".tgt")
        earlier.push_back(path.replace_extension());
    }
    const std::string problem =
        fmt::format("corpus '{}': there is no model {}", corpus_.name,
                    corpus_.translated_by[missing - job_.engine.models.begin()]);
    if (earlier.size() != 1) throw InputError(corpus_.at, problem);
    log::warning("{}, so its earlier translation is used", problem);
    return earlier.front();
  }

  // Each step's file appears only when it is whole, so a run that was killed goes on from there.
  void make(const std::string& stem, c10::Device device) {
    log::info("Translating corpus '{}', {}, with {}", corpus_.name, job_.io.src,
              fmt::join(job_.engine.models, " and "));
    remove_stale_temporaries(stem);
    job_.io.original = std::exchange(job_.io.src, stem + ".given");
    job_.io.output = stem + ".written";
    job_.io.notices = stem + ".notices.jsonl";
    if (!fs::exists(job_.io.output)) {
      copy_readable_lines();
      translate(device);
    }
    pair_up(stem);
    fs::remove(job_.io.src);
    fs::remove(job_.io.output);
  }

  // Crawled text has lines that onmt_translate would refuse. Blank ones keep the numbering.
  void copy_readable_lines() const {
    LineReader given(corpus_.path[given_]);
    AtomicFile copy(job_.io.src);
    std::int64_t faulty = 0;
    std::int64_t lines = 0;
    for (std::optional<Line> line; (line = given.next()); ++lines) {
      const bool is_readable = line->valid_utf8 && !line->cut;
      if (!is_readable && ++faulty == 1)
        log::warning("{}:{}: it is not UTF-8, or is over 1 MiB. Such lines are left out",
                     given.name(), line->number);
      copy.write(is_readable ? line->text : "");
      copy.write("\n");
    }
    if (lines == 0) throw InputError({given.name()}, "the file is empty");
    if (10 * faulty > lines)
      throw InputError({given.name()},
                       fmt::format("{} of its {} lines are not UTF-8; convert it", faulty, lines));
    copy.commit();
  }

  void translate(c10::Device device) {
    EngineOptions& options = job_.engine;
    if (device.is_cuda() && !corpus_.translation.contains("gpu")) options.gpu = int{device.index()};
    device = options.wanted_device();
    const int threads = take_device(device, options.dtype(), options.device);
    const std::int64_t memory = cap_memory(device, options.device);
    const Engine engine =
        in_phase("Loading the model", [&] { return Engine(options, threads, memory); });
    job_.search.adopt(engine.search_defaults(), job_.options, options.models.front());
    translate_file(job_, engine);
  }

  std::vector<bool> lines_with_notices() const {
    std::vector<bool> noticed;
    LineReader notices(job_.io.notices);
    while (const std::optional<Line> line = notices.next()) {
      const nlohmann::json notice = nlohmann::json::parse(line->text);
      if (notice.contains("file")) continue;
      const std::size_t number = notice.at("line");
      noticed.resize(std::max(noticed.size(), number + 1));
      noticed[number] = true;
    }
    return noticed;
  }

  void pair_up(const std::string& stem) const {
    const std::vector<bool> noticed = lines_with_notices();
    LineReader given(job_.io.src);
    LineReader written(job_.io.output);
    AtomicFile sources(stem + ".src");
    AtomicFile targets(stem + ".tgt");
    std::int64_t kept = 0;
    std::int64_t with_notices = 0;
    std::int64_t unread = 0;
    while (const std::optional<Line> line = given.next()) {
      const std::string_view other = written.next().value().text;
      const bool has_notice = line->number < std::ssize(noticed) && noticed[line->number];
      ++(has_notice ? with_notices : is_blank(other) ? unread : kept);
      if (has_notice || is_blank(other)) continue;
      sources.write(fmt::format("{}\n", given_ == Side::src ? line->text : other));
      targets.write(fmt::format("{}\n", given_ == Side::src ? other : line->text));
    }
    const std::string counts = fmt::format(
        "{} pairs; left out are {} lines with notices, which {} lists, and {} that are blank or "
        "unreadable",
        kept, with_notices, job_.io.notices, unread);
    if (kept == 0)
      throw InputError(corpus_.at,
                       fmt::format("corpus '{}' has {}. Is the model for this direction?",
                                   corpus_.name, counts));
    sources.commit();
    targets.commit();
    log::info("Corpus '{}' has {}", corpus_.name, counts);
  }

  const CorpusOptions& corpus_;
  Side given_;
  fs::path folder_;
  TranslateConfig job_;
  std::string settings_;  // Those that change the result.
};

bool needs_translating(const CorpusOptions& corpus) {
  return !corpus.translated_by.empty() && (corpus.weight > 0 || corpus.is_validation());
}

}  // namespace

void check_translated_corpora(const TrainConfig& config, Problems& problems) {
  for (const CorpusOptions& corpus : config.data.corpora) {
    if (needs_translating(corpus)) const TranslatedCorpus checked(config, corpus, problems);
  }
}

DataOptions with_translations(const TrainConfig& config, c10::Device device, bool is_first) {
  DataOptions data = config.data;
  Problems reported;  // By check_translated_corpora().
  for (CorpusOptions& corpus : data.corpora) {
    if (!needs_translating(corpus)) continue;
    corpus.tagged = data.steps_of(corpus).is_tagged;
    corpus.path = TranslatedCorpus(config, corpus, reported).provide(device, is_first);
    corpus.translated_by.clear();
  }
  return data;
}

}  // namespace onmt
