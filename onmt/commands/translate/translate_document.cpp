#include "onmt/commands/translate/translate_document.h"

#include <chrono>

#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/base/utf8.h"
#include "onmt/commands/translate/job_output.h"
#include "onmt/document/translate_texts.h"
#include "onmt/document/unicode.h"
#include "onmt/text/tags.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {
namespace {

class DocumentTranslation {
 public:
  DocumentTranslation(const TranslateConfig& config, const Engine& engine)
      : config_(config),
        vocabulary_(engine.text().vocabularies.src),
        translator_(config.document, config.engine.transform.sides.tgt.language.value_or(
                                         engine.text().steps.language.tgt)),
        direction_(engine.direction(config.search)),
        sentences_(engine, engine.batcher(), direction_),
        output_(config) {
    sentences_.on_progress = [this](std::int64_t count) { progress_.advance(count); };
    if (config.search.samples()) log::info("Sampling with seed {}", direction_.seed());
  }

  void run() {
    const auto start = std::chrono::steady_clock::now();
    config_.document.is_file() ? translate_whole() : translate_lines();
    output_.file().commit();
    sentences_.lost_characters().report(input_name(config_.io.src));
    if (!config_.io.report_time) return;
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    log::info("Sentences: {}", sentences_.sentences());
    log::info("Total translation time (s): {:.3f}", time.count());
    log::info("Tokens per second: {:.1f}", static_cast<double>(sentences_.tokens()) / time.count());
  }

 private:
  void translate_whole() {
    TextSource source(config_.io.src);
    std::string bytes;
    while (!source.ended() && bytes.size() <= kMaxDocumentBytes) source.read_some(bytes);
    if (source.mark_size() > 0) bytes.insert(0, "\uFEFF");  // It may be all that says UTF-8.
    const Document document = translator_.read(std::move(bytes), {source.name()});
    const ScoredText result = translator_.translate({&document, 1}, sentences_)[0][0];
    if (result.cut) warn_of_cut({source.name()});
    output_.file().write(result.text);
  }

  void translate_lines() {
    constexpr std::size_t kLinesAtOnce = 4096;
    constexpr std::size_t kBytesAtOnce = 1 << 20;
    LineReader reader(config_.io.src);
    std::vector<Document> lines;
    std::size_t bytes = 0;
    while (const std::optional<Line> line = reader.next()) {
      if (line->number <= output_.finished_lines()) continue;
      lines.push_back(translator_.read(checked_text(*line, reader.location()), reader.location()));
      bytes += line->text.size();
      if (lines.size() < kLinesAtOnce && bytes < kBytesAtOnce && reader.ready()) continue;
      write_lines(std::exchange(lines, {}));
      bytes = 0;
    }
    write_lines(lines);
  }

  std::string checked_text(const Line& line, const Location& at) const {
    if (line.cut) throw InputError(at, "the line is over 1 MiB; break it between two paragraphs");
    if (const std::string_view tag = leading_tag(line.text);
        config_.document.split_sentences && !tag.empty() && !is_control_token(tag) &&
        vocabulary_.find(tag)) {
      throw InputError(at, fmt::format("only the first sentence would get the tag {}; give it as "
                                       "-tgt_lang or -src_prefix instead",
                                       tag));
    }
    if (line.valid_utf8) return std::string(line.text);
    log::warning("{}: the line is not valid UTF-8; the bad bytes are read as U+FFFD", at.str());
    return repair_utf8(line.text);
  }

  void write_lines(const std::vector<Document>& lines) {
    const auto results = translator_.translate(lines, sentences_, config_.search.n_best);
    for (std::size_t index = 0; index < lines.size(); ++index) {
      if (results[index].front().cut) warn_of_cut(lines[index].location(0));
      for (std::size_t rank = 0; std::cmp_less(rank, config_.search.n_best); ++rank) {
        std::string line;
        if (rank < results[index].size() && !is_blank(lines[index].text())) {
          line = trimmed(results[index][rank].text);
          if (config_.io.with_score) line += fmt::format("\t{}", results[index][rank].score);
        }
        output_.file().write(line + "\n");
      }
    }
    output_.file().flush();
  }

  void warn_of_cut(const Location& at) {
    constexpr int kCutLinesNamed = 10;
    if (++cut_ > kCutLinesNamed) return;
    log::warning(
        "{}: a sentence or its translation met the length limit; see -max_length, "
        "-max_length_ratio and -split_sentences",
        at.str());
  }

  const TranslateConfig& config_;
  const Vocabulary& vocabulary_;
  TextTranslator translator_;
  Direction direction_;
  EngineSentences sentences_;
  JobOutput output_;
  Progress progress_{"Translating", "sentences"};
  int cut_ = 0;
};

}  // namespace

void translate_document(const TranslateConfig& config, const Engine& engine) {
  DocumentTranslation(config, engine).run();
}

}  // namespace onmt
