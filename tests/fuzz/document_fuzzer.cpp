#include <cstdint>

#include "onmt/base/log.h"
#include "onmt/base/utf8.h"
#include "onmt/data/tmx.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/tbx.h"
#include "onmt/document/translate_texts.h"
#include "onmt/formats/bytes.h"
#include "onmt/formats/zip_edit.h"
#include "tests/fuzz/memory_file.h"

namespace {

// Answers with all that could break a format.
class HostileModel final : public onmt::SentenceModel {
 public:
  Reading reading_of(std::string_view) const override { return {.languages = {"en", "de"}}; }
  const onmt::Spelling& source_spelling() const override { return ascii_; }
  bool has_tag(std::string_view) const override { return false; }
  bool fits(std::string_view text, onmt::TextUnit) const override { return text.size() < 40; }

  void translate(std::span<const Source> sources, const OnEnd& on_end) override {
    for (std::size_t index = 0; index < sources.size(); ++index)
      on_end(index, {{"X1 <a \"b\" & --> 0:1,0 --> 0:2,0 \\ % {"}});
  }

  std::vector<Attention> align(std::span<const Bitext> pairs) override {
    std::vector<Attention> all;
    for (const auto& [sides, reading] : pairs)
      all.emplace_back(sides.tgt.words.size(), std::vector<float>(sides.src.words.size(), 1));
    return all;
  }

  std::vector<double> score(std::span<const Bitext> pairs) override {
    return std::vector<double>(pairs.size());
  }

 private:
  onmt::Spelling ascii_{[](const std::string& text) {
    return text.size() == 1 ? std::optional(text) : std::nullopt;
  }};
};

// A checksum would otherwise keep the fuzzer from the XML.
std::string archive_with(const std::string& name, const std::string& bytes) {
  using onmt::le16;
  using onmt::le32;
  const std::string fields = le16({20, 0, 8, 0, 0}) + le32({0, 0, 0}) + le16({name.size(), 0});
  const std::string entry = "PK\3\4" + fields + name;
  const std::string directory =
      "PK\1\2" + le16({20}) + fields + le16({0, 0, 0}) + le32({0, 0}) + name;
  return onmt::with_entries_replaced(entry + directory + "PK\5\6" + le16({0, 0, 1, 1}) +
                                         le32({directory.size(), entry.size()}) + le16({0}),
                                     {{name, bytes}});
}

// What could be read must still be readable once it is translated.
void translate_and_read_back(const onmt::DocumentOptions& options, const std::string& bytes) {
  HostileModel model;
  const onmt::TextTranslator translator(options, model);
  std::optional<onmt::Document> document;
  try {
    document = translator.read({bytes, {"input"}});
  } catch (const onmt::InputError&) {
    return;
  }
  translator.read({translator.translate({&*document, 1})[0][0].text, {"output"}});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  onmt::log::redirect([](onmt::log::Level, std::string_view) {});
  const std::string bytes(data, data + size);
  for (const onmt::FileFormat& format : onmt::file_formats())
    translate_and_read_back({.src_format = std::string(format.name), .columns = {"name"}}, bytes);
  for (const auto& [format, part] :
       {std::pair("docx", "word/document.xml"), {"odt", "content.xml"}})
    translate_and_read_back({.src_format = format}, archive_with(part, bytes));
  translate_and_read_back({}, bytes);
  translate_and_read_back(
      {.split_sentences = true, .inline_tags = true, .protect = {onmt::SpanKind::all}},
      onmt::repair_utf8(bytes));
  const onmt::testing::MemoryFile file(data, size);
  try {
    onmt::GlossaryFile(file.path()).terms({"en", "de"})->glossary.find(onmt::repair_utf8(bytes));
  } catch (const onmt::InputError&) {
    onmt::log::info("It is no glossary");
  }
  try {
    onmt::Termbase(onmt::TextSource(file.path())).entries({"en", "de"});
  } catch (const onmt::InputError&) {
    onmt::log::info("It is no termbase");
  }
  try {
    onmt::read_tmx(onmt::TextSource(file.path()), {}, {}, [](const auto&, std::int64_t) {});
  } catch (const onmt::InputError&) {
    return 0;
  }
  return 0;
}
