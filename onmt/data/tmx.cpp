#include "onmt/data/tmx.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <set>
#include "onmt/base/log.h"
#include "onmt/data/line_faults.h"
#include "onmt/data/tmx_units.h"
#include "onmt/text/languages.h"

namespace onmt {
namespace {

// Picks one pair of languages from a memory's units.
class TmxPairs {
 public:
  TmxPairs(std::string name, const Tokens& languages, const Sided<std::string>& direction)
      : name_(std::move(name)), direction_(direction), are_named_(!languages.empty()) {
    if (are_named_) wanted_ = {tmx_language(languages[0]), tmx_language(languages[1])};
  }

  std::optional<Sided<std::string>> pair_of(const TmxUnit& unit) {
    constexpr std::size_t kLanguagesNamed = 50;
    for (const TmxUnit::Variant& variant : unit.variants) {
      if (seen_.size() < kLanguagesNamed) seen_.insert(variant.language);
    }
    if (!are_named_) choose_languages(unit);
    Sided<std::string> pair;
    int found = 0;
    for (const Side side : kSides) {
      const auto variant = std::ranges::find_if(unit.variants, [&](const auto& each) {
        return is_language(each.language, wanted_[side]);
      });
      if (variant == unit.variants.end()) continue;
      pair[side] = variant->text;
      ++found;
    }
    lacking_.note_if(found < 2, unit.line);
    if (found < 2) return std::nullopt;
    ++pairs_;
    return pair;
  }

  void finish() const {
    if (pairs_ == 0) {
      throw InputError({name_}, fmt::format("no unit has both '{}' and '{}'; its languages are: {}",
                                            wanted_.src, wanted_.tgt, fmt::join(seen_, ", ")));
    }
    log::info("{}: reading it from {} into {}", name_, wanted_.src, wanted_.tgt);
    if (lacking_.count > 0) {
      log::warning("{}:{}: {} of its units lack one of the two languages, and are left out", name_,
                   lacking_.first_line, lacking_.count);
    }
  }

  Attributes header;

 private:
  static bool is_language(std::string_view code, const std::string& wanted) {
    return code == wanted || code.starts_with(wanted + '-');
  }

  // From the first unit that has two.
  void choose_languages(const TmxUnit& unit) {
    const std::vector<TmxUnit::Variant>& variants = unit.variants;
    if (variants.size() > 2) {
      throw InputError(
          {name_, unit.line},
          fmt::format("it has the languages {}; choose two, as in tmx_languages: [{}, {}]",
                      fmt::join(seen_, ", "), variants[0].language, variants[1].language));
    }
    if (variants.size() < 2 || !wanted_.src.empty()) return;
    wanted_ = {variants[0].language, variants[1].language};
    if (is_language(wanted_.tgt, tmx_language(header["srclang"])))
      std::swap(wanted_.src, wanted_.tgt);
    if (is_reversed(wanted_, direction_)) std::swap(wanted_.src, wanted_.tgt);
  }

  std::string name_;
  const Sided<std::string>& direction_;
  const bool are_named_;
  Sided<std::string> wanted_;
  std::set<std::string> seen_;
  std::int64_t pairs_ = 0;
  LineFaults lacking_;
};

}  // namespace

void read_tmx(TextSource source, const Tokens& languages, const Sided<std::string>& direction,
              const std::function<void(const Sided<std::string>&, std::int64_t)>& on_pair) {
  TmxPairs pairs(source.name(), languages, direction);
  read_tmx_units(std::move(source), pairs.header, [&](const TmxUnit& unit) {
    if (const auto pair = pairs.pair_of(unit)) on_pair(*pair, unit.line);
  });
  pairs.finish();
}

}  // namespace onmt
