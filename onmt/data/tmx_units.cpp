#include "onmt/data/tmx_units.h"

#include <algorithm>
#include <utility>
#include "onmt/base/line_reader.h"
#include "onmt/text/regex.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

class TmxReader {
 public:
  TmxReader(const std::string& name, bool is_utf8, Attributes& header,
            const std::function<void(const TmxUnit&)>& on_unit)
      : header_(header),
        on_unit_(on_unit),
        xml_(name,
             {[this](std::string_view element, Attributes attributes) {
                start(element, std::move(attributes));
              },
              [this] { end(); }, [this](std::string_view text) { add_text(text); }},
             is_utf8) {}

  XmlReader& xml() { return xml_; }

 private:
  void start(std::string_view element, Attributes attributes) {
    if (path_.empty() && element != "tmx")
      throw InputError(xml_.location(), "its root element is not <tmx>");
    path_.emplace_back(element);
    follows_code_ |= element == "ph" || element == "ut";
    if (element == "header") {
      header_ = std::move(attributes);
    } else if (element == "tu") {
      unit_ = {{}, std::move(attributes), xml_.location().line};
    } else if (element == "tuv") {  // TMX 1.1 has a plain "lang".
      unit_.variants.push_back(
          {tmx_language(attributes[attributes.contains("xml:lang") ? "xml:lang" : "lang"])});
    }
  }

  void add_text(std::string_view text) {
    if (unit_.variants.empty() || std::ranges::count(path_, "seg") == 0 ||
        std::ranges::any_of(path_, holds_native_code))
      return;
    std::string& segment = unit_.variants.back().text;
    // A code between two words, such as a line break, parts them.
    static const Regex kWordStart(R"(^[\p{Lu}\p{Ll}\p{N}])");
    if (std::exchange(follows_code_, false) && kWordStart.occurs_in(text)) segment += ' ';
    // What is over the limit of a line is dropped and counted later, like any such line.
    if (segment.size() <= kMaxLineBytes) segment += text;
  }

  void end() {
    if (path_.back() == "tu") {
      for (TmxUnit::Variant& variant : unit_.variants)
        variant.text = join(split_words(variant.text));
      on_unit_(std::exchange(unit_, {}));
    }
    path_.pop_back();
  }

  Attributes& header_;
  const std::function<void(const TmxUnit&)>& on_unit_;
  XmlReader xml_;
  Tokens path_;  // The elements that are open.
  TmxUnit unit_;
  bool follows_code_ = false;
};

}  // namespace

std::string tmx_language(std::string code) {
  std::ranges::transform(code, code.begin(), [](char c) {
    return c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  });
  return code;
}

void read_tmx_units(TextSource source, Attributes& header,
                    const std::function<void(const TmxUnit&)>& on_unit) {
  std::string bytes;
  while (bytes.empty() && !source.ended()) source.read_some(bytes);
  // A file with a byte-order mark has been decoded already.
  TmxReader reader(source.name(), source.mark_size() > 0, header, on_unit);
  while (!source.ended()) {
    reader.xml().read(bytes, /*is_last=*/false);
    bytes.clear();
    source.read_some(bytes);
  }
  reader.xml().read(bytes, /*is_last=*/true);
}

}  // namespace onmt
