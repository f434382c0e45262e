#include "onmt/commands/translate/config.h"

#include <filesystem>
#include "onmt/base/atomic_file.h"
#include "onmt/options/problems.h"

namespace onmt {

void OutputOptions::describe(OptionSet& option) {
  option.section("Input and output");
  option("src", sources, "Text to translate: a file, several, or a folder; - is standard input.");
  option("tgt", tgt, "Reference translations, to score.");
  option("output", output, "Where results go: a folder for several files; - is standard output.");
  option("translation_memory", translation_memory,
         "A TMX file whose exact matches are reused. New translations are kept for the next run.");
  option("notices", notices, "A file for what could not be done or looks wrong, as JSON Lines.")
      .incidental();
  option("strict", strict, "Write the output, but fail if there is any notice.").incidental();
  option("resume", resume,
         "Keep finished lines if the job is stopped, and go on from those of an earlier try.")
      .incidental();
  option("score_only", score_only,
         "With tgt: write each pair's summed log-probability, and do not search.");
  option("tgt_file_prefix", tgt_file_prefix,
         "Start each translation with its tgt line, or with tgt_prefix.");
  option("with_score", with_score, "Append a tab and the score.");
  option("replace_unk", replace_unk,
         "Replace an unknown token by the source token attended to most.");
  option("phrase_table", phrase_table,
         "Lines of source|||target, for replace_unk to look that token up in.");
  option("report_align", report_align, "Append ||| and source-target token pairs.");
  option("gold_align", gold_align, "With report_align: align tgt instead of the translation.");
  option("align_words", align_words,
         "With report_align: count the words of the input and output lines, not their tokens.");
  option("verbose", verbose, "Log each sentence's tokens and scores.").incidental();
  option("attn_debug", attn_debug, "Log each translation's attention as a table.").incidental();
  option("attn_maps", attn_maps, "A folder in which to draw each line's attention, as <line>.svg.")
      .incidental();
  option("report_time", report_time, "Log the time taken and the speed.").incidental();
  option("stats", stats,
         "Keep the model's size and speed in <output>.stats.json, for onmt_score -report.")
      .incidental();
  option("log_file", log_file, "Also append the log to this file.").incidental();
}

bool OutputOptions::is_project() const {
  return sources.size() > 1 || std::filesystem::is_directory(src);
}

TranslateConfig::TranslateConfig() {
  io.describe(options);
  document.describe(options);
  engine.describe(options);
  search.describe(options);
}

void TranslateConfig::resolve(Problems& problems) {
  const bool speaks_of_tokens = !io.tgt.empty() || io.replace_unk || io.report_align ||
                                io.attn_debug || !io.attn_maps.empty();
  document.verbatim |= speaks_of_tokens;
  if (!io.sources.empty()) io.src = io.sources.front();
  if (!io.is_project()) document.choose_format(io.src);
  check(problems);
}

void TranslateConfig::check(Problems& problems) const {
  const auto require = [&](bool holds, const char* key, const char* message) {
    if (!holds) problems.error(options.where(key), message);
  };
  search.check(options, problems);
  require(!io.src.empty(), "src", "-src is required: a file, or - for standard input");
  require(io.src != "-" || io.tgt != "-", "tgt", "src and tgt cannot both be standard input");
  require(io.log_file.empty() || !same_file(io.log_file, io.output), "log_file",
          "log_file and output cannot be the same file");
  require(io.notices.empty() || !same_file(io.notices, io.output), "notices",
          "notices and output cannot be the same file");
  require(!io.stats || (io.output != "-" && !io.output.starts_with("/dev/")), "stats",
          "stats needs a file as output, to lie beside");
  require(!io.score_only || !io.tgt.empty(), "score_only",
          "score_only needs the translations to score, as -tgt");
  require(
      !io.score_only || !(io.report_align || io.tgt_file_prefix), "score_only",
      "score_only writes one number a line, so it cannot go with report_align or tgt_file_prefix");
  for (const std::string key : {"n_best", "replace_unk", "attn_debug", "attn_maps"}) {
    if (io.score_only && options.find(key)->text() != options.find(key)->default_text) {
      problems.warning(options.where(key), key + " has no effect with score_only");
    }
  }
  require(!io.gold_align || (io.report_align && !io.tgt.empty()), "gold_align",
          "gold_align needs report_align and tgt");
  require(!io.align_words || io.report_align, "align_words", "align_words needs report_align");
  require(io.phrase_table.empty() || io.replace_unk, "phrase_table",
          "phrase_table needs replace_unk");
  require(!io.gold_align || !io.tgt_file_prefix, "gold_align",
          "gold_align needs whole translations in tgt, so it cannot go with tgt_file_prefix");

  document.check(options, problems);
  const auto refuse = [&](std::initializer_list<const char*> keys, const char* reason) {
    for (const std::string key : keys) {
      if (options.find(key)->text() != options.find(key)->default_text)
        problems.error(options.where(key), key + reason);
    }
  };
  if (document.takes_lines_apart()) {
    refuse({"tgt", "report_align", "attn_debug", "attn_maps"},
           " needs plain sentences, so it cannot go with split_sentences, inline_tags, protect, "
           "glossary or src_format");
  }
  if (!io.translation_memory.empty())
    refuse({"tgt", "tgt_file_prefix", "n_best", "with_score", "report_align", "attn_debug",
            "attn_maps", "verbose"},
           " needs the model for every sentence, so it cannot go with translation_memory");
  if (io.is_project()) {
    require(options.given("output") && io.output != "-", "output",
            "several files or a folder need a folder as -output");
    refuse({"tgt", "tgt_file_prefix", "n_best", "with_score", "resume", "stats", "replace_unk",
            "report_align", "attn_debug", "attn_maps", "verbose", "report_time"},
           " is for one file at a time");
  }
  require(document.columns.empty() || io.is_project() || document.src_format == "csv" ||
              document.src_format == "tsv",
          "columns", "columns is for a CSV or TSV file; if this is one, give -src_format too");
  if (document.is_file())
    refuse({"n_best", "with_score", "resume"},
           " works line by line, so only with -src_format lines");
}

}  // namespace onmt
