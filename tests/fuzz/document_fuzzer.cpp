#include <cstdint>

#include "onmt/base/log.h"
#include "onmt/base/utf8.h"
#include "onmt/data/tmx.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/translate_texts.h"
#include "tests/fuzz/memory_file.h"

namespace {

// Answers with all that could break a format.
class HostileModel final : public onmt::SentenceModel {
 public:
  bool fits(std::string_view sentence) const override { return sentence.size() < 40; }

  std::vector<std::vector<onmt::ScoredText>> translate(std::span<const Source> sources) override {
    return {sources.size(), {{"X1 <a \"b\" & --> 0:1,0 --> 0:2,0 \\ % {"}}};
  }

  std::vector<Attention> align(std::span<const onmt::Sided<Worded>> pairs) override {
    std::vector<Attention> all;
    for (const auto& [source, target] : pairs)
      all.emplace_back(target.words.size(), std::vector<float>(source.words.size(), 1));
    return all;
  }
};

// What could be read must still be readable once it is translated.
void translate_and_read_back(const onmt::DocumentOptions& options, const std::string& bytes) {
  const onmt::TextTranslator translator(options, "de");
  std::optional<onmt::Document> document;
  try {
    document = translator.read(bytes, {"input"});
  } catch (const onmt::InputError&) {
    return;
  }
  HostileModel model;
  translator.read(translator.translate({&*document, 1}, model)[0][0].text, {"output"});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  onmt::log::redirect([](onmt::log::Level, std::string_view) {});
  const std::string bytes(data, data + size);
  for (const onmt::FileFormat& format : onmt::file_formats())
    translate_and_read_back({.src_format = std::string(format.name)}, bytes);
  translate_and_read_back(
      {.split_sentences = true, .inline_tags = true, .protect = {onmt::SpanKind::all}},
      onmt::repair_utf8(bytes));
  const onmt::testing::MemoryFile file(data, size);
  try {
    onmt::Glossary::read(file.path()).find(onmt::repair_utf8(bytes));
  } catch (const onmt::InputError&) {
    onmt::log::info("It is no glossary");
  }
  try {
    onmt::read_tmx(onmt::TextSource(file.path()), {}, [](const auto&, std::int64_t) {});
  } catch (const onmt::InputError&) {
    return 0;
  }
  return 0;
}
