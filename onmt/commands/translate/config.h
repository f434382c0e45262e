#pragma once

#include "onmt/document/document_options.h"
#include "onmt/translate/engine_options.h"
#include "onmt/translate/search/search_options.h"

namespace onmt {

// What is read and written besides the translations.
struct OutputOptions {
  std::vector<std::string> sources;
  std::string tgt;
  std::string output = "pred.txt";
  std::string notices;
  std::string translation_memory;
  bool strict = false;
  bool resume = false;
  bool score_only = false;
  bool tgt_file_prefix = false;
  bool with_score = false;
  bool replace_unk = false;
  std::string phrase_table;
  bool report_align = false;
  bool gold_align = false;
  bool align_words = false;
  bool verbose = false;
  bool attn_debug = false;
  std::string attn_maps;
  bool report_time = false;
  bool stats = false;
  std::string log_file;

  // Not options: the first of the sources, and what messages call that if it is a copy.
  std::string src;
  std::string original;

  // Whether there are several sources, or a folder.
  bool is_project() const;

  void describe(OptionSet& option);
};

// Everything that onmt_translate is told. `options` points into the other fields.
struct TranslateConfig {
  TranslateConfig();
  TranslateConfig(const TranslateConfig&) = delete;
  TranslateConfig& operator=(const TranslateConfig&) = delete;

  // Settles the format, and whether the options imply verbatim.
  void resolve(Problems& problems);

  EngineOptions engine;
  OutputOptions io;
  DocumentOptions document;
  SearchOptions search;
  OptionSet options;

 private:
  void check(Problems& problems) const;
};

}  // namespace onmt
