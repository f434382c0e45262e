#include "onmt/translate/translate_file.h"

#include <chrono>
#include <random>

#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/base/random.h"
#include "onmt/device/memory_meter.h"
#include "onmt/translate/job_output.h"
#include "onmt/translate/scoring.h"
#include "onmt/translate/segment_writer.h"

namespace onmt {
namespace {

using Segments = std::span<Segment* const>;

class Job {
 public:
  Job(const TranslateConfig& config, const Engine& engine)
      : io_(config.io),
        batch_(config.engine.batch_on(engine.ensemble().backend.device)),
        ensemble_(engine.ensemble()),
        rules_(engine.rules(config.search)),
        seed_(config.search.seed >= 0 ? config.search.seed : std::random_device()() >> 1),
        reader_(io_, engine),
        output_(config),
        writer_(config, engine, reader_.name(), output_.file()),
        progress_(io_.score_only ? "Scoring" : "Translating", "lines", reader_.count_lines(),
                  output_.finished_lines()) {
    reader_.skip(output_.finished_lines());
    if (config.search.samples()) log::info("Sampling with seed {}", seed_);
  }

  void run() {
    constexpr double kSecondsBetweenReports = 60;
    const auto seconds = [start = std::chrono::steady_clock::now()] {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    double reported = 0;

    for (std::vector<Segment> window; !(window = reader_.next_window()).empty();) {
      process(window);
      writer_.write(window);
      // A cluster's job has no terminal for the bar.
      if (io_.src != "-" && seconds() > reported + kSecondsBetweenReports) {
        reported = seconds();
        log::info("{}", progress_.describe(reported));
      }
    }
    reader_.finish();
    writer_.finish(seconds());
    if (io_.report_time)
      log::info("Peak tensor memory (bytes): {}", memory_meter(ensemble_.backend.device).peak());
  }

 private:
  void process(std::vector<Segment>& window) {
    std::vector<Segment*> segments;
    for (Segment& segment : window) {
      if (!segment.is_blank()) segments.push_back(&segment);
    }
    try {
      if (!io_.tgt.empty() && !io_.tgt_file_prefix) score(segments);
      if (!io_.score_only) search(segments);
      for (int rank = 0; io_.report_align && rank < rules_.options.n_best; ++rank)
        align(segments, rank);
    } catch (const DoesNotFit& failure) {
      const Segment& segment = *segments[failure.index];
      throw InputError(
          {reader_.name(), segment.line},
          fmt::format(
              "this line of {} tokens does not fit in memory even alone; raise -memory_limit, or "
              "lower -beam_size, -max_length or -src_seq_length_trunc",
              segment.source.ids.size()));
    }
    progress_.advance(std::ssize(window) - (io_.score_only ? 0 : std::ssize(segments)));
  }

  void score(Segments segments) const {
    Batch pairs;
    for (const Segment* segment : segments)
      pairs.push_back({segment->source.ids, segment->reference.ids});
    const std::vector<double> scores = score_all(ensemble_, rules_, pairs, batch_);
    for (std::size_t index = 0; index < scores.size(); ++index)
      segments[index]->reference_score = scores[index];
  }

  void search(Segments segments) {
    std::vector<Request> requests;
    for (const Segment* segment : segments) {
      requests.push_back({segment->source.ids, segment->prefix, derive_key(seed_, segment->line)});
    }
    const bool with_attention =
        rules_.options.covers() || io_.replace_unk || io_.attn_debug || !io_.attn_maps.empty();
    auto results =
        search_all(ensemble_, rules_, requests,
                   {batch_, with_attention, [&](std::int64_t done) { progress_.advance(done); }});
    for (std::size_t index = 0; index < results.size(); ++index)
      segments[index]->hypotheses = std::move(results[index]);
  }

  void align(Segments segments, std::size_t rank) const {
    Batch pairs;
    for (const Segment* segment : segments) {
      const Hypothesis& hypothesis =
          segment->hypotheses[std::min(rank, segment->hypotheses.size() - 1)];
      pairs.push_back(
          {segment->source.ids, io_.gold_align ? segment->reference.ids : hypothesis.tokens});
    }
    auto links = align_all(ensemble_, rules_.markers, pairs, batch_);
    for (std::size_t index = 0; index < links.size(); ++index)
      segments[index]->alignments.push_back(std::move(links[index]));
  }

  const OutputOptions& io_;
  BatchLimit batch_;
  const Ensemble& ensemble_;
  SearchRules rules_;
  std::uint64_t seed_;
  SegmentReader reader_;
  JobOutput output_;
  SegmentWriter writer_;
  Progress progress_;
};

}  // namespace

void translate_file(const TranslateConfig& config, const Engine& engine) {
  Job(config, engine).run();
}

}  // namespace onmt
