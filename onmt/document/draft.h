#pragma once

#include "onmt/document/glossary.h"
#include "onmt/document/placement.h"
#include "onmt/document/sentence_model.h"

namespace onmt {

// What a model made of one sentence, on its way to holding every protected span.
class Draft {
 public:
  // The source and the translation must outlive it. Names within the `terms` are the glossary's.
  Draft(const PlainText& source, TextRange sentence, std::string_view translation,
        std::span<const TermUse> terms = {});

  // Whether something can be put in its place only by the model's attention.
  bool needs_attention() const { return needs_attention_; }
  Sided<SentenceModel::Worded> words() const;

  // With no attention, words are taken to be in the source's order.
  std::vector<Atom> atoms(const SentenceModel::Attention& attention) const;

  // The translation's own words and spaces, each with its links.
  std::vector<Atom> linked_words(const SentenceModel::Attention& attention) const;

  // Capitalised words that may have been names, and that the translation lacks.
  const Tokens& doubtful_names() const { return doubtful_names_; }

 private:
  // Something that the translation must hold once.
  struct Required {
    Substitute substitute;
    std::optional<TextRange> found;  // Where the model wrote its stand-in.
  };

  void find_stand_ins();
  void find_names();
  std::vector<TextRange> target_segments() const;
  std::vector<Atom::Link> links_of(std::string_view word, std::span<const float> weights,
                                   std::span<const TextRange> source_words) const;
  void add_in_parts(Atom atom, std::vector<Atom>& atoms) const;
  void put_in(const Substitute& missing, std::vector<Atom>& atoms) const;
  void drop_added_spaces(std::vector<Atom>& atoms) const;
  void restore_order(std::vector<Atom>& atoms) const;

  const PlainText& source_;
  TextRange sentence_;
  std::string_view translation_;
  std::vector<Required> required_;
  std::vector<TextRange> surplus_;  // Stand-ins that the model wrote too often.
  Tokens doubtful_names_;
  bool needs_attention_ = false;
  bool needs_words_ = false;
};

}  // namespace onmt
