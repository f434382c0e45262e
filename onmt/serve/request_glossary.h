#pragma once

#include "onmt/document/glossary.h"
#include "onmt/serve/parameters.h"

// A request's own glossary: an object of terms, or text with a tab in each line.
namespace onmt {

// Throws HttpError if that is over the limit.
std::size_t glossary_bytes(const RequestParameters& parameters);

// Null if the request has none.
std::shared_ptr<const Glossary> glossary_of(const RequestParameters& parameters);

}  // namespace onmt
