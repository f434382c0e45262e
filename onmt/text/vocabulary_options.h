#pragma once

#include <cstdint>
#include <string>

#include "onmt/options/option_set.h"
#include "onmt/text/sides.h"
#include "onmt/text/vocabulary.h"

namespace onmt {

struct VocabularyOptions {
  struct File {
    std::string path;
    int size = 32768;
    std::int64_t min_frequency = 0;
  };

  Sided<File> files;
  bool share_vocab = false;
  int vocab_size_multiple = 8;
  Tokens default_specials = {std::string(kUnknownToken), std::string(kPaddingToken),
                             std::string(kStartToken), std::string(kEndToken)};
  std::string decoder_start_token{kStartToken};

  void describe(OptionSet& option);

  // The source's, when the vocabulary is shared.
  const File& file(Side side) const { return files[share_vocab ? Side::src : side]; }

  // Throws InputError unless every file that is needed has a path.
  void require_paths() const;
};

// Gives OpenNMT-py's ids: the default specials, then the transforms' `specials`, unless the file
// has them; the file's tokens up to the size limit; and fillers up to the multiple.
Sided<Vocabulary> load_vocabularies(const VocabularyOptions& options,
                                    const Sided<Tokens>& specials = {});

}  // namespace onmt
