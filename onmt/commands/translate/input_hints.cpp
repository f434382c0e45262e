#include "onmt/commands/translate/input_hints.h"

#include "onmt/base/log.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/sentences.h"

namespace onmt {

void InputHints::look_at(std::string_view line, const Location& at) {
  // A lone opening tag may be a model's own, as <unk> and <2de> are.
  static const Regex kTag(
      R"(</(?!s>)[A-Za-z][\w:.-]*>|<[A-Za-z][^<>]*(?:=["'][^<>]*|/)>|(?i)<br>|<!DOCTYPE)");
  static const Regex kFileSyntax(R"(^(?:msgid "|WEBVTT|[\d:]+[.,]\d+ --> ))");
  static const Regex kInnerStop(R"(\p{Sentence_Terminal}.*\p{L})");
  if (!told_of_markup_ && (kTag.occurs_in(line) || kFileSyntax.occurs_in(line))) {
    told_of_markup_ = true;
    const FileFormat* format = format_of_file(at.file);
    log::warning("{}: this looks like markup, which the model will garble; see {}", at.str(),
                 format ? fmt::format("-src_format {}", format->name)
                        : "-inline_tags, or -src_format for a whole file");
  }
  if (!told_of_sentences_ && kInnerStop.occurs_in(line) && split_sentences(line).size() > 1) {
    told_of_sentences_ = true;
    log::warning(
        "{}: this looks like several sentences, of which a model may drop some; see "
        "-split_sentences",
        at.str());
  }
}

}  // namespace onmt
