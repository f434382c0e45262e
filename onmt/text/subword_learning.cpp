#include "onmt/text/subword_learning.h"

#include <fmt/format.h>
#include <sentencepiece_trainer.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "onmt/base/error.h"
#include "onmt/base/log.h"
#include "onmt/options/option_set.h"
#include "onmt/text/bpe.h"

namespace onmt {
namespace {

const Choices<SubwordNormalization>& normalization_names() {
  using enum SubwordNormalization;
  static const auto names = one_of<SubwordNormalization>({{"none", none},
                                                          {"nfkc", nfkc},
                                                          {"nmt_nfkc", nmt_nfkc},
                                                          {"nfkc_cf", nfkc_cf},
                                                          {"nmt_nfkc_cf", nmt_nfkc_cf}});
  return names;
}

// SentencePiece's trainer silently passes over long sentences, those with its own sign for an
// unknown character, and text that is spelt like its control pieces. It is given none of these.
class TrainerInput final : public sentencepiece::SentenceIterator {
 public:
  explicit TrainerInput(const std::vector<std::string>& sentences) : sentences_(sentences) {
    Next();
  }

  bool done() const override { return parts_.empty(); }
  const std::string& value() const override { return parts_.back(); }
  sentencepiece::util::Status status() const override { return {}; }

  void Next() override {
    constexpr std::size_t kPartBytes = 4096;
    if (!parts_.empty()) parts_.pop_back();
    if (!parts_.empty() || next_ == sentences_.size()) return;
    std::string sentence = sentences_[next_++];
    replace_all(sentence, "▅", " ");
    for (const std::string name : {"s", "/s", "unk"}) {
      replace_all(sentence, "<" + name + ">", "< " + name + ">");
    }
    const std::vector<std::string_view> parts = split_into_parts(sentence, kPartBytes);
    parts_.assign(parts.rbegin(), parts.rend());
  }

 private:
  const std::vector<std::string>& sentences_;
  std::size_t next_ = 0;
  Tokens parts_;  // What is left of the current sentence, the nearest last.
};

// How often each character occurs, most frequent first.
std::vector<std::int64_t> character_counts(const std::vector<std::string>& sentences) {
  std::unordered_map<std::string_view, std::int64_t> alphabet;
  for (const std::string& sentence : sentences) {
    for (const std::string_view character : split_characters(sentence)) ++alphabet[character];
  }
  std::vector<std::int64_t> counts;
  counts.reserve(alphabet.size());
  for (const auto& [character, count] : alphabet) counts.push_back(count);
  std::ranges::sort(counts, std::greater());
  return counts;
}

struct Coverage {
  double share = 1;  // Of the text, that the characters with pieces of their own make up.
  bool byte_fallback = false;
};

// Every character gets a piece, unless that would crowd out the longer pieces. Bytes then spell the
// rare ones, if the model is large enough to spare 256 pieces.
Coverage plan_coverage(const std::vector<std::string>& sentences, int size,
                       const SentencePieceOptions& options, bool is_sample) {
  constexpr int kSmallestWithBytes = 1024;
  constexpr int kControlPieces = 3;
  constexpr double kLeastShare = 0.98;  // SentencePiece's bound.
  const std::vector<std::int64_t> counts = character_counts(sentences);
  const bool is_crowded = std::ssize(counts) > size / 2;
  Coverage coverage{.byte_fallback = options.byte_fallback.value_or((is_crowded || is_sample) &&
                                                                    size >= kSmallestWithBytes)};
  if (coverage.byte_fallback && !options.byte_fallback) {
    log::info("Characters that get no piece will be spelt in bytes");
  }
  const bool fits = std::ssize(counts) + kControlPieces + std::ssize(options.symbols) < size;
  if (!is_crowded || (fits && !coverage.byte_fallback)) return coverage;

  const auto sum_up_to = [&](auto end) { return std::accumulate(counts.begin(), end, 0.0); };
  coverage.share =
      std::max(sum_up_to(counts.begin() + size / 2) / sum_up_to(counts.end()), kLeastShare);
  if (!coverage.byte_fallback) {
    log::warning(
        "The text has {} characters, too many for {} pieces, so the rarest get none; raise "
        "learn_subwords_size, or set subword_byte_fallback",
        counts.size(), size);
  }
  return coverage;
}

// As SentencePiece reads a list: a line of CSV.
std::string quoted_list(Tokens items) {
  for (std::string& item : items) {
    replace_all(item, "\"", "\"\"");
    item = fmt::format("\"{}\"", item);
  }
  return join(items, ",");
}

// Sennrich et al., "Neural Machine Translation of Rare Words with Subword Units", 2016.
// A merge revisits only the words that hold its pair.
class BpeLearner {
 public:
  explicit BpeLearner(const StringMap<std::int64_t>& word_counts) {
    for (const auto& [text, count] : word_counts) {
      Word word{.count = count};
      const std::vector<std::string_view> characters = split_characters(text);
      for (const std::string_view& character : characters) {
        const std::string_view end = &character == &characters.back() ? kEndOfWord : "";
        word.symbols.push_back(intern(std::string(character).append(end)));
      }
      words_.push_back(std::move(word));
      count_pairs(words_.size() - 1, +1);
    }
  }

  // Returns the line for the merge file, or nothing when no pair is left that repeats.
  std::optional<std::string> merge_most_frequent() {
    update_ranking();
    if (ranking_.empty() || ranking_.rbegin()->count < 2) return std::nullopt;
    const SymbolPair pair = ranking_.rbegin()->pair;
    const Symbol merged = intern(*pair.first + *pair.second);
    for (const std::size_t index : std::exchange(pairs_[pair].words, {})) {
      std::vector<Symbol> symbols;
      for (const Symbol symbol : words_[index].symbols) {
        if (!symbols.empty() && SymbolPair(symbols.back(), symbol) == pair) {
          symbols.back() = merged;
        } else {
          symbols.push_back(symbol);
        }
      }
      if (symbols.size() == words_[index].symbols.size()) continue;
      count_pairs(index, -1);
      words_[index].symbols = std::move(symbols);
      count_pairs(index, +1, merged);
    }
    return *pair.first + " " + *pair.second;
  }

 private:
  using Symbol = const std::string*;
  using SymbolPair = std::pair<Symbol, Symbol>;

  struct Word {
    std::vector<Symbol> symbols;
    std::int64_t count = 0;
  };
  struct Occurrences {
    std::int64_t count = 0;
    std::vector<std::size_t> words;  // May repeat, or no longer hold the pair.
  };
  struct Ranked {
    std::int64_t count;
    SymbolPair pair;

    // Ties go by spelling, as in subword-nmt.
    bool operator<(const Ranked& other) const {
      return std::tie(count, *pair.first, *pair.second) <
             std::tie(other.count, *other.pair.first, *other.pair.second);
    }
  };

  Symbol intern(std::string text) { return &*symbols_.insert(std::move(text)).first; }

  // After a merge, only the pairs with the `merged` symbol are new to the word.
  void count_pairs(std::size_t index, int sign, Symbol merged = nullptr) {
    const Word& word = words_[index];
    for (std::size_t i = 1; i < word.symbols.size(); ++i) {
      const SymbolPair pair(word.symbols[i - 1], word.symbols[i]);
      changes_[pair] += sign * word.count;
      if (sign > 0 && (merged == nullptr || pair.first == merged || pair.second == merged)) {
        pairs_[pair].words.push_back(index);
      }
    }
  }

  // A word's last piece that ended in @@ would be joined to the next word.
  static bool ends_word_like_marker(const SymbolPair& pair) {
    return pair.first->ends_with('@') && *pair.second == std::string("@").append(kEndOfWord);
  }

  void update_ranking() {
    for (const auto& [pair, change] : std::exchange(changes_, {})) {
      if (change == 0) continue;
      std::int64_t& count = pairs_[pair].count;
      ranking_.erase({count, pair});
      count += change;
      if (count > 0 && !ends_word_like_marker(pair)) ranking_.insert({count, pair});
    }
  }

  StringSet symbols_;
  std::vector<Word> words_;
  std::map<SymbolPair, Occurrences> pairs_;
  std::map<SymbolPair, std::int64_t> changes_;
  std::set<Ranked> ranking_;
};

}  // namespace

void SentencePieceOptions::describe(OptionSet& option) {
  option("subword_normalization", normalization, normalization_names(),
         "How a learnt SentencePiece model rewrites text, for good: nfkc makes m2 of m², and _cf "
         "also folds case.");
  option("subword_byte_fallback", byte_fallback,
         "A learnt SentencePiece model spells unknown characters in bytes. If unset, it does when "
         "some of the corpus's might get no piece.");
  option("subword_split_digits", split_digits,
         "A learnt SentencePiece model has each digit as a piece of its own.");
  option("subword_symbols", symbols, "Strings that a learnt SentencePiece model never cuts.")
      .verbatim();
}

std::string learn_sentencepiece(const std::vector<std::string>& sentences, int size,
                                const SentencePieceOptions& options, bool is_sample) {
  const Coverage coverage = plan_coverage(sentences, size, options, is_sample);
  const std::string& rule = normalization_names().name_of(options.normalization);
  std::unordered_map<std::string, std::string> settings = {
      {"vocab_size", std::to_string(size)},
      {"character_coverage", scalar::print(coverage.share)},
      {"byte_fallback", scalar::print(coverage.byte_fallback)},
      {"normalization_rule_name", rule == "none" ? "identity" : rule},
      {"split_digits", scalar::print(options.split_digits)},
      {"hard_vocab_limit", "false"},
      {"minloglevel", "2"}};
  if (!options.symbols.empty()) settings["user_defined_symbols"] = quoted_list(options.symbols);
  TrainerInput input(sentences);
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(settings, &input, &model);
  if (!status.ok()) {
    throw InputError(fmt::format(
        "SentencePiece cannot learn {} pieces from this text; check learn_subwords_size. It "
        "says: {}",
        size, status.message()));
  }
  return model;
}

std::string learn_bpe(const std::vector<std::string>& sentences, int merges) {
  StringMap<std::int64_t> word_counts;
  for (const std::string& sentence : sentences) {
    // Each merge costs the length of the words that hold its pair.
    constexpr std::size_t kLongestWord = 1024;
    for (const std::string& word : split_words(sentence)) {
      for (const auto part : split_into_parts(word, kLongestWord)) ++word_counts[std::string(part)];
    }
  }
  BpeLearner learner(word_counts);
  std::string file = "#version: 0.2\n";
  for (int i = 0; i < merges; ++i) {
    const std::optional<std::string> merge = learner.merge_most_frequent();
    if (!merge) break;
    file += *merge + "\n";
  }
  return file;
}

}  // namespace onmt
