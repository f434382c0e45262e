#include "onmt/commands/translate/translate_file.h"

#include <chrono>

#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/base/utf8.h"
#include "onmt/commands/translate/alignments.h"
#include "onmt/commands/translate/job_output.h"
#include "onmt/commands/translate/job_texts.h"
#include "onmt/commands/translate/notice_log.h"
#include "onmt/commands/translate/segment_writer.h"
#include "onmt/device/memory_meter.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/target_catalogue.h"
#include "onmt/report/translation_stats.h"
#include "onmt/translate/unknown_tokens.h"

namespace onmt {
namespace {

constexpr const char* kUnknownCauses =
    "The text may be in another language, tokenised twice or not at all, or cut by the wrong "
    "subword model";

class FileTranslation {
 public:
  FileTranslation(const TranslateConfig& config, const Engine& engine)
      : config_(config),
        io_(config.io),
        name_(input_name(io_.original.empty() ? io_.src : io_.original)),
        scheduler_(engine.scheduler()),
        device_(scheduler_.model().backend().device),
        sentences_(engine.scheduler(),
                   engine.direction(config.search,
                                    io_.replace_unk || io_.attn_debug || !io_.attn_maps.empty()),
                   engine.weights().limits()),
        texts_(config, sentences_),
        translator_(texts_.translator(config.document.src_format)),
        reader_(config.document.is_file() ? std::nullopt : std::optional<SegmentReader>(config)),
        file_(config.document.is_file() ? std::optional<TextSource>(io_.src) : std::nullopt),
        output_(config),
        notices_(name_, output_.notices(), output_.earlier_notices()) {
    if (io_.replace_unk) sentences_.replaces_unknown = read_phrase_table(io_.phrase_table);
    sentences_.forces_target_tag = io_.tgt_file_prefix;
    sentences_.keeps_tokens =
        io_.verbose || io_.report_align || io_.attn_debug || !io_.attn_maps.empty();
    if (io_.tgt_file_prefix && io_.tgt.empty() &&
        direction().codec().encode_target_start("").ids.empty())
      log::warning(
          "tgt_file_prefix has no effect without tgt, or tgt_prefix and the prefix transform");
    if (config.search.samples()) log::info("Sampling with seed {}", direction().seed());
    if (output_.finished_lines() == 0)
      notices_.add_of_file(config.document.glossary, texts_.notices());
  }

  void run() {
    file_ ? translate_whole(*file_) : translate_lines(*reader_);
    const EngineSentences::Counts& counts = sentences_.counts();
    if (io_.stats) write_stats();
    if (10 * counts.unknown_source_tokens > counts.source_tokens) {
      log::warning("{}: {}% of its tokens are unknown to the model. {}", name_,
                   100 * counts.unknown_source_tokens / counts.source_tokens, kUnknownCauses);
    }
    texts_.finish();
    notices_.finish(io_.strict);
  }

 private:
  const Direction& direction() const { return sentences_.direction(); }

  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void report_time(std::int64_t segments, std::int64_t tokens) const {
    if (!io_.report_time || segments == 0) return;
    const double time = seconds();
    log::info("Total translation time (s): {:.3f}", time);
    log::info("Average translation time (ms): {:.1f}", 1000 * time / static_cast<double>(segments));
    log::info("Tokens per second: {:.1f}", static_cast<double>(tokens) / time);
    log::info("Peak tensor memory (bytes): {}", memory_meter(device_).peak());
  }

  void write_stats() const {
    const std::string precision = config_.options.find("precision")->text();
    const int threads = scheduler_.limits().threads;
    const TranslationStats stats{
        scheduler_.model().weight_count(),
        static_cast<double>(sentences_.counts().sentences) / seconds(),
        fmt::format("{}beam {}, {}", precision == "auto" ? "" : precision + ", ",
                    config_.search.beam_size,
                    device_.is_cpu() ? fmt::format("{} thread{}", threads, threads == 1 ? "" : "s")
                                     : device_.str())};
    stats.write(io_.output);
  }

  void translate_whole(TextSource& source) {
    Progress progress("Translating", "sentences");
    sentences_.on_sentence = [&] { progress.advance(1); };
    const std::string& format = config_.document.src_format;
    Document document = translator_.read({read_document(source, format), {name_}});
    const TargetCatalogue catalogue(io_.output, format, document);
    const ScoredText result = translator_.translate({&document, 1})[0][0];
    notices_.add(result.notices);
    output_.file().write(result.text);
    catalogue.write(result.text, [&] { output_.commit(); });
    if (!document.summary.empty()) log::info("{}: {}", name_, document.summary);
    report_time(sentences_.counts().sentences, sentences_.counts().tokens);
  }

  void translate_lines(SegmentReader& reader) {
    constexpr double kSecondsBetweenReports = 60;
    SegmentWriter writer(config_, output_.file());
    Progress progress(io_.score_only ? "Scoring" : "Translating", "lines", reader.count_lines(),
                      output_.finished_lines());
    reader.skip(output_.finished_lines());
    double reported = 0;
    for (std::vector<Segment> window; !(window = reader.next_window()).empty();) {
      if (writer.lines() == 0) require_known_tokens(window);
      if (!io_.tgt.empty() && !io_.tgt_file_prefix) score(window);
      io_.score_only ? progress.advance(std::ssize(window)) : translate(window, progress);
      if (io_.report_align) add_alignments(window, io_, sentences_, name_);
      for (const Segment& segment : window) notices_.add(segment.notices);
      writer.write(window);
      // A cluster's job has no terminal for the bar.
      if (io_.src != "-" && seconds() > reported + kSecondsBetweenReports) {
        reported = seconds();
        log::info("{}", progress.describe(reported));
      }
    }
    output_.commit();
    writer.finish();
    report_time(writer.lines(),
                io_.score_only ? writer.reference_tokens() : sentences_.counts().tokens);
  }

  // Only the start can stop the job: later on, an error would throw finished work away.
  void require_known_tokens(std::span<const Segment> window) const {
    constexpr std::size_t kLinesToJudge = 100;
    if (window.size() < kLinesToJudge) return;
    const TextCodec& codec = direction().codec();
    std::size_t mostly_unknown = 0;
    for (const Segment& segment : window.first(kLinesToJudge)) {
      const TokenIds ids = codec.encode_source(cut_utf8(segment.text.src, 1000)).ids;
      mostly_unknown +=
          2 * std::ranges::count(ids, codec.vocabularies().src.unknown()) > std::ssize(ids) ? 1 : 0;
    }
    if (10 * mostly_unknown > 9 * kLinesToJudge)
      throw InputError(
          {name_}, fmt::format("most of its tokens are unknown to the model. {}", kUnknownCauses));
  }

  void translate(std::span<Segment> window, Progress& progress) {
    std::vector<Document> documents;
    documents.reserve(window.size());
    for (const Segment& segment : window) {
      documents.push_back(
          translator_.read({.bytes = segment.text.src,
                            .at = {name_, segment.line},
                            .prefix = io_.tgt_file_prefix ? segment.text.tgt : ""}));
    }
    translator_.translate(documents, [&](std::size_t index, Ranked ranked) {
      Segment& segment = window[index];
      for (const Notice& notice : ranked.front().notices) {
        if (std::ranges::count(segment.notices, notice) == 0) segment.notices.push_back(notice);
      }
      segment.translations = std::move(ranked);
      progress.advance(1);
    });
  }

  void score(std::span<Segment> window) const {
    std::vector<Segment*> scored;
    Batch pairs;
    for (Segment& segment : window) {
      for (const Side side : kSides)
        segment.pair[side] = sentences_.encode(side, segment.text[side], segment.notices);
      for (Notice& notice : segment.notices) notice.line = segment.line;
      if (segment.pair.src.ids.empty()) continue;
      scored.push_back(&segment);
      pairs.push_back({segment.pair.src.ids, segment.pair.tgt.ids});
    }
    try {
      const std::vector<double> scores = sentences_.score_all(pairs);
      for (std::size_t index = 0; index < scores.size(); ++index)
        scored[index]->reference_score = scores[index];
    } catch (const DoesNotFit& failure) {
      throw does_not_fit({name_, scored[failure.index]->line}, pairs[failure.index].src.size());
    }
  }

  const TranslateConfig& config_;
  const OutputOptions& io_;
  std::string name_;
  const Scheduler& scheduler_;
  at::Device device_;
  EngineSentences sentences_;
  JobTexts texts_;
  const TextTranslator& translator_;
  // One of these. It is opened before the output, since a client with two named pipes may wait for
  // that.
  std::optional<SegmentReader> reader_;
  std::optional<TextSource> file_;
  JobOutput output_;
  NoticeLog notices_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

void translate_file(const TranslateConfig& config, const Engine& engine) {
  FileTranslation(config, engine).run();
}

}  // namespace onmt
