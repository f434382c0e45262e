#include "onmt/commands/translate/translate_file.h"

#include <chrono>

#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/commands/translate/job_output.h"
#include "onmt/commands/translate/segment_writer.h"
#include "onmt/device/memory_meter.h"
#include "onmt/translate/scoring.h"

namespace onmt {
namespace {

using Segments = std::span<Segment* const>;

bool wants_attention(const OutputOptions& io) {
  return io.replace_unk || io.attn_debug || !io.attn_maps.empty();
}

class FileTranslation {
 public:
  FileTranslation(const TranslateConfig& config, const Engine& engine)
      : io_(config.io),
        batcher_(engine.batcher()),
        direction_(engine.direction(config.search, wants_attention(io_))),
        rules_(*direction_.rules()),
        reader_(io_, engine.weights(), direction_.codec()),
        output_(config),
        writer_(config, direction_.codec(), reader_.name(), output_.file()),
        progress_(io_.score_only ? "Scoring" : "Translating", "lines", reader_.count_lines(),
                  output_.finished_lines()) {
    reader_.skip(output_.finished_lines());
    if (config.search.samples()) log::info("Sampling with seed {}", direction_.seed());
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
      log::info("Peak tensor memory (bytes): {}",
                memory_meter(batcher_.ensemble().backend.device).peak());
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
    const std::vector<double> scores = score_all(batcher_, rules_, pairs);
    for (std::size_t index = 0; index < scores.size(); ++index)
      segments[index]->reference_score = scores[index];
  }

  void search(Segments segments) {
    std::vector<Request> requests;
    for (const Segment* segment : segments) {
      requests.push_back(direction_.request(segment->source.ids, segment->line, segment->prefix));
    }
    auto results = search_all(batcher_, direction_.rules(), std::move(requests),
                              [&](std::int64_t done) { progress_.advance(done); });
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
    auto links = align_all(batcher_.ensemble(), rules_.markers, pairs, batcher_.limits().batch);
    for (std::size_t index = 0; index < links.size(); ++index)
      segments[index]->alignments.push_back(std::move(links[index]));
  }

  const OutputOptions& io_;
  Batcher& batcher_;
  Direction direction_;
  const SearchRules& rules_;
  SegmentReader reader_;
  JobOutput output_;
  SegmentWriter writer_;
  Progress progress_;
};

}  // namespace

void translate_file(const TranslateConfig& config, const Engine& engine) {
  FileTranslation(config, engine).run();
}

}  // namespace onmt
