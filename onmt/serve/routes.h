#pragma once

#include "onmt/serve/language_pairs.h"

// The service must outlive the routes. They may throw, until a Guard has wrapped them.
namespace onmt {

std::vector<Route> opennmt_routes(Service& service, const std::string& url_root);
std::vector<Route> libretranslate_routes(Service& service, const LanguagePairs& pairs,
                                         bool needs_key, std::size_t body_bytes);

// Glossaries are kept in the folder, which is made for the first.
std::vector<Route> deepl_routes(Service& service, const LanguagePairs& pairs,
                                const std::string& glossary_folder);

// The page, the OpenAPI document, health and metrics.
std::vector<Route> own_routes(Service& service, const std::string& url_root);

}  // namespace onmt
