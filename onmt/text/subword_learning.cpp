#include "onmt/text/subword_learning.h"

#include <fmt/format.h>
#include <sentencepiece_trainer.h>

#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "onmt/base/error.h"
#include "onmt/text/bpe.h"

namespace onmt {
namespace {

std::int64_t alphabet_size(const std::vector<std::string>& sentences) {
  std::unordered_set<std::string_view> alphabet;
  for (const std::string& sentence : sentences) {
    for (const std::string_view character : split_characters(sentence)) alphabet.insert(character);
  }
  return std::ssize(alphabet);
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

  void update_ranking() {
    for (const auto& [pair, change] : std::exchange(changes_, {})) {
      if (change == 0) continue;
      std::int64_t& count = pairs_[pair].count;
      ranking_.erase({count, pair});
      count += change;
      if (count > 0) ranking_.insert({count, pair});
    }
  }

  StringSet symbols_;
  std::vector<Word> words_;
  std::map<SymbolPair, Occurrences> pairs_;
  std::map<SymbolPair, std::int64_t> changes_;
  std::set<Ranked> ranking_;
};

}  // namespace

std::string learn_sentencepiece(const std::vector<std::string>& sentences, int size) {
  // Every character gets a piece, unless that would crowd out the longer pieces.
  const bool covers_all = alphabet_size(sentences) <= size / 2;
  const std::unordered_map<std::string, std::string> settings = {
      {"vocab_size", std::to_string(size)},
      {"character_coverage", covers_all ? "1.0" : "0.9995"},
      {"hard_vocab_limit", "false"},
      {"minloglevel", "2"}};
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(settings, sentences, &model);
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
    for (std::string& word : split_words(sentence)) ++word_counts[std::move(word)];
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
