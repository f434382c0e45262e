#pragma once

#include <fmt/format.h>

#include "onmt/api/translator.h"
#include "onmt/base/error.h"
#include "onmt/base/utf8.h"
#include "onmt/device/faults.h"
#include "onmt/translate/job.h"

namespace onmt {

// Turns whatever `work` throws into an Error. What the user can mend is of the given kind.
template <class Work>
auto blaming(Error::Kind kind, const Work& work) {
  using enum Error::Kind;
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const TooLarge& error) {
    throw Error(memory, error.what());
  } catch (const InputError& error) {
    throw Error(kind, error.what());
  } catch (const Cancelled& error) {
    throw Error(cancelled, error.what());
  } catch (const c10::Error& error) {
    throw Error(is_out_of_memory(error) ? memory : internal, explain(error));
  } catch (const std::exception& error) {
    throw Error(internal, error.what());
  }
}

inline void require_utf8(std::string_view text, std::size_t place) {
  if (!is_valid_utf8(text))
    throw InputError(fmt::format("segment {} is not valid UTF-8", place + 1));
}

}  // namespace onmt
