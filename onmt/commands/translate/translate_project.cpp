#include "onmt/commands/translate/translate_project.h"

#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/commands/translate/job_texts.h"
#include "onmt/commands/translate/notice_log.h"
#include "onmt/document/target_catalogue.h"

namespace onmt {
namespace {

class ProjectTranslation {
 public:
  ProjectTranslation(const TranslateConfig& config, const Engine& engine, std::size_t count)
      : io_(config.io),
        sentences_(engine.scheduler(), engine.direction(config.search), engine.weights().limits()),
        texts_(config, sentences_),
        notice_file_(io_.notices.empty() ? nullptr : std::make_unique<AtomicFile>(io_.notices)),
        notices_(io_.sources.size() > 1 ? "the sources" : io_.src, notice_file_.get()),
        progress_("Translating", "files", count) {
    require_writable_folder(io_.output);
    notices_.add_of_file(config.document.glossary, texts_.notices());
    sentences_.on_sentence = [this] { progress_.advance(0); };
  }

  void add(const ProjectFile& file) {
    constexpr std::size_t kBytesAtOnce = 1 << 20;
    try {
      TextSource source(file.source);
      Document document = read(source, file);
      catalogues_.emplace_back(file.output, file.format, document);
      bytes_ += document.text().size();
      documents_.push_back(std::move(document));
      files_.push_back(&file);
    } catch (const InputError& error) {
      fail(error);
    }
    if (bytes_ >= kBytesAtOnce) flush();
  }

  void finish() {
    flush();
    if (notice_file_) notice_file_->commit();
    log::info("Files written to {}: {}", io_.output, written_);
    texts_.finish();
    notices_.finish(io_.strict && failed_ == 0);
    if (failed_ > 0)
      throw InputError(fmt::format("{} of {} files could not be translated; see above", failed_,
                                   failed_ + written_));
  }

 private:
  Document read(TextSource& source, const ProjectFile& file) {
    std::string bytes = read_document(source, file.format);
    if (file.format == "lines" && source.mark_size() > 0)
      bytes.erase(0, std::string_view("\uFEFF").size());
    return texts_.translator(file.format).read({std::move(bytes), {file.source}});
  }

  void fail(const InputError& error) {
    log::write(log::Level::error, error.what());
    ++failed_;
    progress_.advance(1);
  }

  void flush() {
    texts_.translator("lines").translate(documents_, [&](std::size_t index, Ranked ranked) {
      const ScoredText& result = ranked.front();
      notices_.add(result.notices, files_[index]->source);
      try {
        catalogues_[index].write(result.text,
                                 [&] { write_file(files_[index]->output, result.text); });
        ++written_;
        progress_.advance(1);
      } catch (const InputError& error) {
        fail(error);
      }
    });
    files_.clear();
    documents_.clear();
    catalogues_.clear();
    bytes_ = 0;
  }

  const OutputOptions& io_;
  EngineSentences sentences_;
  JobTexts texts_;
  std::unique_ptr<AtomicFile> notice_file_;
  NoticeLog notices_;
  Progress progress_;
  // These three have an entry for each file that waits.
  std::vector<const ProjectFile*> files_;
  std::vector<Document> documents_;
  std::vector<TargetCatalogue> catalogues_;
  std::size_t bytes_ = 0;
  std::int64_t written_ = 0;
  std::int64_t failed_ = 0;
};

}  // namespace

void translate_project(const TranslateConfig& config, std::span<const ProjectFile> files,
                       const Engine& engine) {
  ProjectTranslation project(config, engine, files.size());
  for (const ProjectFile& file : files) project.add(file);
  project.finish();
}

}  // namespace onmt
