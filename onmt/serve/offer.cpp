#include "onmt/serve/offer.h"

#include <fmt/format.h>

#include "onmt/text/languages.h"

namespace onmt {
namespace {

std::string language_option(Side side) { return fmt::format("{}_lang", side_name(side)); }

}  // namespace

Offer::Offer(const TextModel& model, const Sided<std::string>& given) {
  const PretrainedText* pretrained =
      model.is_pretrained() ? &*model.subwords.src.pretrained : nullptr;
  if (model.is_language_model()) {
    add_prompted(model, given);
    return;
  }
  Sided<bool> is_told{};
  Tokens tagged;
  if (pretrained != nullptr) {
    for (const std::string& tag : pretrained->language_tags) {
      if (std::string code(pretrained->language_of(tag)); is_language(code))
        tagged.push_back(std::move(code));
    }
    const bool has_tasks = !pretrained->tasks.empty();
    is_told.tgt = has_tasks || !tagged.empty();
    is_told.src = has_tasks || (is_told.tgt && pretrained->family->tags_each_side);
  }
  for (const Side side : kSides) {
    if (given[side].empty() || pretrained == nullptr ||
        (!is_told[side] && pretrained->only_languages[side].empty()))
      continue;
    pretrained->code_for(given[side], side);
    if (is_told[side]) at_loading_[language_option(side)] = scalar::print(given[side]);
  }

  if (pretrained != nullptr && !pretrained->tasks.empty()) {
    for (const auto& [languages, prompt, search] : pretrained->tasks) {
      const auto fits = [&](Side side) {
        return given[side].empty() || is_same_language(given[side], languages[side]);
      };
      if (std::ranges::all_of(kSides, fits)) add({{languages.src}, {languages.tgt}}, is_told);
    }
    if (groups_.size() > 1) at_loading_.clear();
    return;
  }

  // MADLAD is not told the source's language, and reads any that it can write.
  const bool reads_any = is_told.tgt && pretrained->family->has_prompt;
  Sided<Tokens> languages;
  for (const Side side : kSides) {
    const std::string own = model.steps.language[side].empty() && pretrained != nullptr
                                ? pretrained->only_languages[side]
                                : model.steps.language[side];
    languages[side] = !given[side].empty()         ? Tokens{given[side]}
                      : is_told[side] || reads_any ? tagged
                      : !own.empty()               ? Tokens{own}
                                                   : Tokens{kUnnamedLanguages[side]};
    if (!is_told.src || !given[side].empty() || !own.empty()) continue;
    at_loading_[language_option(side)] = scalar::print(tagged.front());
    needs_a_pair_ = true;
  }
  add(languages, is_told);
}

// A language model is offered for the languages that it was tuned for, or else its makers'.
void Offer::add_prompted(const TextModel& model, const Sided<std::string>& given) {
  const PretrainedText& pretrained = *model.subwords.src.pretrained;
  const Prompt prompt = pretrained.prompt_for(model.steps.prompt);
  Sided<Tokens> languages;
  for (const Side side : kSides) {
    const std::string own =
        given[side].empty() ? model.steps.language[side] : pretrained.code_for(given[side], side);
    const bool is_open = own.empty() && prompt.names_language(side);
    languages[side] =
        is_open ? pretrained.prompt.languages : Tokens{own.empty() ? kUnnamedLanguages[side] : own};
    if (languages[side].empty())
      throw InputError(
          "the prompt names a language, so give the pair to serve as -src_lang and -tgt_lang");
    if (is_open || !own.empty())
      at_loading_[language_option(side)] = scalar::print(languages[side].front());
    needs_a_pair_ |= is_open;
  }
  add(languages, {at_loading_.contains("src_lang"), at_loading_.contains("tgt_lang")});
}

void Offer::add(const Sided<Tokens>& languages, const Sided<bool>& is_told) {
  Sided<Names>& group = groups_.emplace_back();
  for (const Side side : kSides) {
    for (const std::string& language : languages[side]) {
      // Where two have one usual code, the second keeps its own.
      const std::string usual = language_tag(language);
      group[side].emplace(group[side].contains(usual) ? language : usual,
                          is_told[side] ? language : "");
    }
  }
  for (const auto& [code, name] : group.src) {
    if (std::ranges::count(sources_, code) == 0) sources_.push_back(code);
  }
}

std::vector<std::string> Offer::targets_from(const std::string& source) const {
  std::vector<std::string> targets;
  for (const Sided<Names>& group : groups_) {
    if (!group.src.contains(source)) continue;
    for (const auto& [code, name] : group.tgt) targets.push_back(code);
  }
  return targets;
}

std::optional<OptionValues> Offer::options_for(const Sided<std::string>& pair) const {
  for (const Sided<Names>& group : groups_) {
    if (!group.src.contains(pair.src) || !group.tgt.contains(pair.tgt)) continue;
    OptionValues options;
    for (const Side side : kSides) {
      if (const std::string& name = group[side].at(pair[side]); !name.empty())
        options[language_option(side)] = scalar::print(name);
    }
    return options;
  }
  return std::nullopt;
}

Sided<std::string> Offer::pair_for(const Sided<std::string>& languages) const {
  const auto among = [](const std::string& language, const Tokens& codes) {
    if (std::ranges::count(codes, language) > 0) return language;
    return language.empty() && codes.size() == 1
               ? codes.front()
               : nearest_language(language, codes).value_or("other");
  };
  const std::string source = among(languages.src, sources_);
  return {source, among(languages.tgt, targets_from(source))};
}

}  // namespace onmt
