#pragma once

#include "onmt/serve/language_pairs.h"

namespace onmt {

// What a request in a protocol of languages asks for.
struct PairRequest {
  Tokens texts;
  Tokens sources;  // The language of each text.
  std::string target;
  int n_best = 1;
  std::function<void(DocumentOptions&)> set_format;
};

// The texts of each source language go to its model, or through a third language.
std::vector<Ranked> translate_pairs(Service& service, const LanguagePairs& pairs,
                                    const HttpRequest& request, const RequestParameters& parameters,
                                    PairRequest wanted);

// For identifying their language.
Tokens without_tags(Tokens texts);

}  // namespace onmt
