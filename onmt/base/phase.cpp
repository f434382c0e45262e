#include "onmt/base/phase.h"

#include "onmt/base/log.h"

namespace onmt {

Phase::Phase(std::string work, std::chrono::milliseconds patience)
    : watcher_(std::async(std::launch::async,
                          [work = std::move(work), patience, ended = ended_.get_future()] {
                            if (ended.wait_for(patience) == std::future_status::timeout)
                              log::info("{}...", work);
                          })) {}

}  // namespace onmt
