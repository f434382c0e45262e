#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "onmt/options/foreign_keys.h"
#include "onmt/options/layers.h"
#include "onmt/options/option_set.h"
#include "onmt/options/spelling.h"

namespace onmt {

// Decides what each key means to one program. Layers are read strongest first, so that a value
// which is overridden is never judged: `-optim adam` mends a config that says `optim: adagrad`.
class LayerReader {
 public:
  // What becomes of a key that only another program has.
  enum class Strangers { skip, warn, refuse };

  // `programs` holds every program's options, `options` among them.
  LayerReader(OptionSet& options, std::span<const OptionSet* const> programs, Problems& problems);

  // `structural` keys are the caller's business.
  void read(const Layer& layer, Strangers strangers, std::span<const std::string_view> structural);

  // Call after the last layer.
  void finish();

 private:
  void note_old_width_key(const Layer& layer);
  std::optional<Entry> modernise(const Entry& entry);
  void take(const Entry& entry, Option& option, Origin::Kind kind);
  bool set_remaining_side(const Entry& entry, Origin::Kind kind);
  bool recipe_yields(const std::string& key) const;
  bool refuse_value(const Entry& entry, const Option& option);
  void judge_foreign(const Entry& entry, const ForeignKey& key);
  void judge_stranger(const Entry& entry, Strangers strangers);
  void judge_unknown(const Entry& entry, std::span<const std::string_view> structural);
  void find_misplaced(const Entry& parent, const YAML::Node& node);
  bool is_declared(std::string_view key) const;

  OptionSet& options_;
  std::span<const OptionSet* const> programs_;
  Problems& problems_;
  std::vector<KnownName> known_;
  std::set<std::string, std::less<>> settled_;  // Keys that a stronger layer has set.
  std::optional<Location> old_width_key_;       // Where the config says only rnn_size.
  int unknown_keys_ = 0;
};

}  // namespace onmt
