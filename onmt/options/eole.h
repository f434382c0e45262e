#pragma once

#include <span>

#include "onmt/options/mapping.h"

// Eole, OpenNMT-py's successor, has much the same keys, but in sections.
namespace onmt {

bool is_eoles(std::span<const Entry> entries);

// The same settings under our keys. Those that we have no key for keep their names.
std::vector<Entry> from_eole(std::span<const Entry> entries, Problems& problems);

}  // namespace onmt
