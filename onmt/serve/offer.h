#pragma once

#include "onmt/options/option_set.h"
#include "onmt/text/text_model.h"

namespace onmt {

inline constexpr Sided<const char*> kUnnamedLanguages{"source", "target"};

// The language pairs that a model is offered for.
class Offer {
 public:
  // `given` are src_lang and tgt_lang. They narrow the pairs of a multilingual model, and name that
  // of any other.
  Offer(const TextModel& model, const Sided<std::string>& given);

  // Of the clients' codes, such as "de" and "zh-Hant".
  const std::vector<std::string>& sources() const { return sources_; }
  std::vector<std::string> targets_from(const std::string& source) const;

  // The options that choose this pair; nothing if it is not offered.
  std::optional<OptionValues> options_for(const Sided<std::string>& pair) const;

  // The offered pair that these languages are; "other" for a side that is none.
  Sided<std::string> pair_for(const Sided<std::string>& languages) const;

  // The options that the model is loaded with. NLLB cannot be without languages, so it gets some.
  const OptionValues& at_loading() const { return at_loading_; }
  bool needs_a_pair() const { return needs_a_pair_; }

 private:
  using Names = std::map<std::string, std::string>;  // The client's code, and the model's.

  void add_prompted(const TextModel& model, const Sided<std::string>& given);
  void add(const Sided<Tokens>& languages, const Sided<bool>& is_told);

  std::vector<Sided<Names>> groups_;  // Each source of a group goes with each of its targets.
  std::vector<std::string> sources_;
  OptionValues at_loading_;
  bool needs_a_pair_ = false;
};

}  // namespace onmt
