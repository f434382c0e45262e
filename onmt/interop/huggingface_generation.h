#pragma once

#include "onmt/formats/huggingface_folder.h"
#include "onmt/text/text_model.h"

namespace onmt {

// Puts the settings of a generation_config.json, or of an older config.json, in our terms. Warns of
// those that have no counterpart here.
void adopt_generation_settings(const JsonFile& settings, TextModel& text);

// T5's tasks such as translation_en_to_de, whose settings outrank the general ones.
std::vector<Task> translation_tasks(const JsonFile& config, const JsonFile& settings);

// The way back: the entries of a generation_config.json, special tokens aside, and of
// task_specific_params.
nlohmann::json generation_config(const TextModel& text);
nlohmann::json task_settings(const std::vector<Task>& tasks);

// The token that a setting names by its id.
const std::string& token_in_setting(const JsonFile& settings, const std::string& key,
                                    const Vocabulary& vocabulary);

}  // namespace onmt
