#include "onmt/serve/language_pairs.h"

#include "onmt/base/log.h"
#include "onmt/options/yaml.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {

LanguagePairs::LanguagePairs(const Service& service, const std::string& langid_model)
    : service_(service) {
  for (const auto& model : service.models()) {
    for (const std::string& source : model->offer().sources()) {
      for (const std::string& target : model->offer().targets_from(source)) {
        direct_targets_[source].insert(target);
        direct_targets_.try_emplace(target);
      }
    }
  }
  targets_ = direct_targets_;
  for (auto& [source, targets] : targets_) {
    codes_.push_back(source);
    for (const std::string& third : direct_targets_.at(source)) {
      if (targets.size() == targets_.size()) break;
      for (const std::string& target : direct_targets_.at(third)) {
        if (target != source) targets.insert(target);
      }
    }
  }
  if (langid_model.empty()) {
    log::info("auto and /detect go by the script alone. To identify languages, {}",
              kHowToGetLangid);
  } else {
    chooser_.emplace(identifier_.emplace(langid_model), codes_);
  }
}

std::string LanguagePairs::code_for(const std::string& given) const {
  constexpr std::size_t kLongestCode = 35;
  const auto nearest =
      given.size() <= kLongestCode ? nearest_language(given, codes_) : std::nullopt;
  if (!nearest) throw HttpError(400, fmt::format("{} is not supported", excerpt(given)));
  return *nearest;
}

LanguagePairs::Detection LanguagePairs::by_script(std::string_view text,
                                                  const Tokens& sources) const {
  Tokens fitting = sources;
  std::erase_if(fitting, [&](const std::string& code) {
    return targets_.at(code).empty() || !may_be_written_in(text, code);
  });
  if (fitting.size() == 1) return {fitting.front()};
  if (fitting.empty())
    throw HttpError(400, "none of this server's source languages is written in the text's script");
  throw HttpError(
      400, fmt::format("this server cannot identify {}, and {} are possible here; name the source",
                       chooser_ ? "this text's language" : "languages", fitting.size()));
}

LanguagePairs::Detection LanguagePairs::detect(std::string_view text,
                                               const std::string& target) const {
  Tokens offered = codes_;
  std::erase_if(offered, [&](const std::string& code) {
    return !target.empty() && !targets_.at(code).contains(target);
  });
  if (offered.empty())
    throw HttpError(400, fmt::format("{} is not available as a target language", target));
  const auto choice = chooser_ ? chooser_->choose(text, offered) : std::nullopt;
  if (!choice) return by_script(text, offered);
  if (choice->is_on_offer) return {choice->language, std::round(100 * choice->probability)};
  if (is_same_language(choice->language, target))
    throw HttpError(400, fmt::format("the text seems to be in {} already", language_name(target)));
  throw HttpError(400,
                  fmt::format("the text seems to be in {}, which this server does not translate{}",
                              language_name(choice->language),
                              target.empty() ? "" : " into " + language_name(target)));
}

std::vector<LanguagePairs::Detection> LanguagePairs::detect_each(const Tokens& texts,
                                                                 const std::string& target) const {
  constexpr std::size_t kTellingBytes = 16;
  constexpr double kSure = 50;
  std::optional<Detection> of_all;
  std::vector<Detection> found;
  for (const std::string& text : texts) {
    Detection own = chooser_ && text.size() >= kTellingBytes && has_letter(text)
                        ? detect(text, target)
                        : Detection();
    if (own.confidence < kSure && !of_all) of_all = detect(join(texts), target);
    found.push_back(own.confidence < kSure ? *of_all : std::move(own));
  }
  return found;
}

std::optional<Service::Leg> LanguagePairs::direct(const Sided<std::string>& pair) const {
  for (const auto& model : service_.models()) {
    if (std::optional<OptionValues> options = model->offer().options_for(pair))
      return Service::Leg{model.get(), pair, *std::move(options)};
  }
  return std::nullopt;
}

std::vector<Service::Leg> LanguagePairs::route(const Sided<std::string>& pair) const {
  if (std::optional<Service::Leg> leg = direct(pair)) return {*std::move(leg)};
  // Models of English have had the most data.
  Tokens thirds{"en"};
  std::ranges::copy(direct_targets_.at(pair.src), std::back_inserter(thirds));
  for (const std::string& third : pair.src == pair.tgt ? Tokens() : thirds) {
    const std::optional<Service::Leg> first = direct({pair.src, third});
    const std::optional<Service::Leg> second = direct({third, pair.tgt});
    if (first && second) return {*first, *second};
  }
  throw HttpError(
      400, fmt::format("{} is not available as a target language from {}", pair.tgt, pair.src));
}

}  // namespace onmt
