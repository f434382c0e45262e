#include "onmt/base/log.h"
#include "onmt/device/faults.h"
#include "onmt/serve/routes.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// The time depends on the guess's length alone, and so tells nothing of a key.
bool is_among_keys(std::string_view guess, const std::vector<std::string>& keys) {
  bool is_found = false;
  for (const std::string& key : keys) {
    volatile std::size_t difference = guess.size() ^ key.size();
    for (std::size_t index = 0; index < guess.size(); ++index)
      difference = difference | static_cast<unsigned char>(guess[index] ^ key[index % key.size()]);
    is_found |= difference == 0;
  }
  return is_found;
}

std::string key_of(const HttpRequest& request) {
  constexpr std::string_view kBearer = "bearer ";
  if (const std::string header = request.header("Authorization");
      case_folded(header).starts_with(kBearer))
    return header.substr(kBearer.size());
  if (const auto field = request.fields.find("api_key"); field != request.fields.end())
    return field->second;
  try {
    return RequestParameters(request).text("api_key");
  } catch (const HttpError&) {
    return {};
  }
}

HttpReply answer_or_explain(const Route& route, const HttpRequest& request) {
  try {
    return route.answer(request);
  } catch (const HttpError& error) {
    return error_reply(error.status, error.what());
  } catch (const InputError& error) {
    return error_reply(400, error.what());
  } catch (const Cancelled& error) {
    return error_reply(499, error.what());  // Nobody reads it; nginx counts it so too.
  } catch (const c10::Error& error) {
    log::write(log::Level::error, explain(error));
    return error_reply(is_out_of_memory(error) ? 503 : 500, explain(error));
  } catch (const std::exception& error) {
    log::write(log::Level::error, error.what());
    return error_reply(500, error.what());
  }
}

}  // namespace

Route guarded(Route route, Service& service, const std::vector<std::string>& keys, bool logs) {
  route.answer = [route, &service, keys, logs](const HttpRequest& request) {
    const auto start = std::chrono::steady_clock::now();
    HttpReply reply = route.is_public || keys.empty() || is_among_keys(key_of(request), keys)
                          ? answer_or_explain(route, request)
                          : error_reply(403, "Invalid API key");
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    service.metrics().count_request(route.path, reply.status, time.count());
    if (logs) log::info("{}: {} in {:.3f} s", route.path, reply.status, time.count());
    return reply;
  };
  return route;
}

}  // namespace onmt
