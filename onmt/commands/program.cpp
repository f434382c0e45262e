#include <malloc.h>

#include <vector>

#include "onmt/base/error.h"
#include "onmt/base/host.h"
#include "onmt/base/log.h"
#include "onmt/base/signals.h"
#include "onmt/commands/commands.h"

namespace onmt {

int run_program(const std::function<void(Arguments)>& command, int argc, char** argv) {
  const auto fail = [](int status, const std::string& message) {
    log::write(log::Level::error, message);
    return status;
  };
  try {
    install_signal_handlers();
    // A heap for each thread would take 64 MiB of addresses, which are then scarce.
    if (host::free_addresses()) mallopt(M_ARENA_MAX, 1);
    command(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const InputError& error) {
    return fail(2, error.what());
  } catch (const Interrupted& stop) {
    log::info("{}", stop.what());
    return 128 + stop.signal();
  } catch (const std::bad_alloc&) {
    return fail(
        1,
        "out of memory: the system refused more, outside of tensors. Raise ulimit -v or the "
        "job's memory, or lower memory_limit, threads or bucket_size");
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}

}  // namespace onmt
