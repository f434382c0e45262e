#pragma once

#include "onmt/commands/translate/config.h"

namespace onmt {

// A checksum of the models, and of the settings that decide a sentence's translation.
std::string settings_key(const TranslateConfig& config);

// Of those, the inputs and all other settings that change the output.
std::string job_key(const TranslateConfig& config);

}  // namespace onmt
