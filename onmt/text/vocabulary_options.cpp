#include "onmt/text/vocabulary_options.h"

#include <algorithm>
#include <filesystem>

#include "onmt/base/log.h"
#include "onmt/options/yaml.h"
#include "onmt/text/vocabulary_file.h"

namespace onmt {
namespace {

Vocabulary load(const VocabularyOptions& options, Side side, const Tokens& extra_specials) {
  const VocabularyOptions::File& file = options.file(side);
  if (!std::filesystem::exists(file.path)) {
    throw InputError({file.path}, "there is no such vocabulary; onmt_build_vocab makes it");
  }
  Tokens listed;
  StringSet seen;
  std::int64_t repeats = 0;
  for (std::string& token : read_vocabulary_file(file.path, file.min_frequency)) {
    if (seen.insert(token).second) {
      listed.push_back(std::move(token));
    } else if (repeats++ == 0) {
      log::warning("{} repeats '{}'; only a token's first line counts", file.path, excerpt(token));
    }
  }

  Tokens specials = options.default_specials;
  specials.insert(specials.end(), extra_specials.begin(), extra_specials.end());
  Tokens tokens;
  for (const std::string& special : specials) {
    if (seen.insert(special).second) tokens.push_back(special);
  }

  // A special that the file lists keeps its place, and the size limit must not cut it off.
  StringSet specials_to_come(specials.begin(), specials.end());
  for (const std::string& token : tokens) specials_to_come.erase(token);
  if (std::ssize(tokens) + std::ssize(specials_to_come) >= file.size) {
    throw InputError(fmt::format("{}_vocab_size is {}, which the special tokens alone fill",
                                 side_name(side), file.size));
  }
  std::int64_t left_out = 0;
  for (std::string& token : listed) {
    if (specials_to_come.erase(token) > 0 ||
        std::ssize(tokens) + std::ssize(specials_to_come) < file.size) {
      tokens.push_back(std::move(token));
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) {
    log::info("{}_vocab_size {} leaves out the last {} tokens of {}", side_name(side), file.size,
              left_out, file.path);
  }

  for (int i = 0; tokens.size() % options.vocab_size_multiple != 0; ++i) {
    std::string filler = fmt::format("{}{}", kFillerToken, i);
    if (!seen.contains(filler)) tokens.push_back(std::move(filler));
  }
  return Vocabulary(std::move(tokens));
}

}  // namespace

void VocabularyOptions::describe(OptionSet& option) {
  option.section("Vocabulary", {.on_resume = OnResume::fixed});
  for (const Side side : kSides) {
    const std::string name(side_name(side));
    const std::string noun = side == Side::src ? "source" : "target";
    option(name + "_vocab", files[side].path, "The " + noun + " vocabulary file.")
        .on_resume(OnResume::checkpoint_wins);
    option(name + "_vocab_size", files[side].size, at_least(1),
           "Most " + noun + " tokens used, the special ones included.");
    option(name + "_words_min_frequency", files[side].min_frequency, at_least(0),
           "Leave out " + noun + " tokens that were counted fewer times than this.");
  }
  option("share_vocab", share_vocab,
         "Use the source's vocabulary and subword model for both sides.");
  option("vocab_size_multiple", vocab_size_multiple, within(1, 65536),
         "Round each vocabulary's size up to a multiple of this.");
  option("default_specials", default_specials, "Tokens that start every vocabulary.").verbatim();
  option("decoder_start_token", decoder_start_token, "The token that the decoder reads first.")
      .verbatim();
}

void VocabularyOptions::require_paths() const {
  if (files.src.path.empty()) throw InputError("src_vocab must name the vocabulary file");
  if (file(Side::tgt).path.empty()) {
    throw InputError("tgt_vocab must name the target's vocabulary file, unless share_vocab is set");
  }
}

Sided<Vocabulary> load_vocabularies(const VocabularyOptions& options,
                                    const Sided<Tokens>& specials) {
  options.require_paths();
  if (!options.share_vocab) {
    return {load(options, Side::src, specials.src), load(options, Side::tgt, specials.tgt)};
  }
  Tokens both = specials.src;
  both.insert(both.end(), specials.tgt.begin(), specials.tgt.end());
  const Vocabulary shared = load(options, Side::src, both);
  return {shared, shared};
}

}  // namespace onmt
