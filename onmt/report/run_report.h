#pragma once

#include <span>
#include <string>

namespace onmt {

// One HTML page that compares training runs, with no script and nothing to fetch. Each of `runs`
// is a metrics file, a save_model prefix or a folder of runs.
std::string run_report_html(std::span<const std::string> runs);

}  // namespace onmt
