#include "onmt/commands/translate/job_texts.h"

#include "onmt/base/log.h"
#include "onmt/commands/translate/job_key.h"

namespace onmt {

JobTexts::JobTexts(const TranslateConfig& config, EngineSentences& sentences)
    : config_(config), sentences_(sentences) {
  const Sided<std::string>& languages = sentences.direction().languages();
  if (!config.document.glossary.empty())
    terms_ = GlossaryFile(config.document.glossary).terms(languages);
  if (!config.io.translation_memory.empty())
    memory_.emplace(config.io.translation_memory, languages, settings_key(config));
}

JobTexts::~JobTexts() {
  try {
    if (memory_) memory_->save();
  } catch (const std::exception& error) {
    log::write(log::Level::warning, error.what());
  }
}

const TextTranslator& JobTexts::translator(const std::string& format) {
  if (const auto found = translators_.find(format); found != translators_.end())
    return found->second;
  DocumentOptions options = config_.document;
  options.src_format = format;
  options.keeps_line_breaks = config_.io.is_project();
  TextTranslator& made = translators_
                             .try_emplace(format, std::move(options), sentences_,
                                          std::shared_ptr<const Glossary>(
                                              terms_, terms_ ? &terms_->glossary : nullptr))
                             .first->second;
  made.memory = memory_ ? &*memory_ : nullptr;
  return made;
}

void JobTexts::finish() {
  if (!memory_) return;
  memory_->save();
  log::info("{}", memory_->summary());
}

}  // namespace onmt
