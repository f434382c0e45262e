#include "onmt/hub/web_client.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <cstdlib>
#include <memory>
#include "onmt/base/error.h"
#include "onmt/base/utf8.h"
#include "onmt/options/scalar.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

void* curl_library() {
  static void* const kLibrary = dlopen("libcurl.so.4", RTLD_NOW);
  if (kLibrary == nullptr)
    throw InputError(
        "downloading a model needs libcurl; install curl, or name a folder that has the model");
  return kLibrary;
}

#define ONMT_CURL(name) reinterpret_cast<decltype(&(name))>(dlsym(curl_library(), #name))

struct Transfer {
  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    WebReply& reply = static_cast<Transfer*>(self)->reply;
    const std::string line = repair_utf8({bytes, size});
    if (line.starts_with("HTTP/")) {
      std::erase_if(reply.headers,
                    [](const auto& header) { return !header.first.starts_with("x-"); });
    } else if (const std::size_t colon = line.find(':'); colon != std::string::npos) {
      reply.headers.emplace(lower_cased(line.substr(0, colon)),
                            trimmed(std::string_view(line).substr(colon + 1)));
    }
    return size;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      transfer.on_bytes({bytes, size});
      return size;
    } catch (const std::exception&) {
      transfer.error = std::current_exception();
      return 0;
    }
  }

  const std::function<void(std::string_view)>& on_bytes;
  WebReply reply;
  std::exception_ptr error;  // It cannot be thrown through libcurl.
};

long seconds_of_patience() {
  const char* given = std::getenv("HF_HUB_DOWNLOAD_TIMEOUT");
  int seconds = 0;
  constexpr int kUsual = 30;
  return given != nullptr && scalar::parse(given, seconds) && seconds > 0 ? seconds : kUsual;
}

}  // namespace

std::string WebReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

WebReply fetch(const WebRequest& request, const std::function<void(std::string_view)>& on_bytes) {
  const std::shared_ptr<CURL> curl(ONMT_CURL(curl_easy_init)(), ONMT_CURL(curl_easy_cleanup));
  const auto set = std::bind_front(ONMT_CURL(curl_easy_setopt), curl.get());
  Transfer transfer{on_bytes};
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_USERAGENT, "onmt");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_NOBODY, request.wants_only_headers ? 1L : 0L);
  set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(request.first_byte));
  set(CURLOPT_CONNECTTIMEOUT, 15L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, seconds_of_patience());
  set(CURLOPT_HEADERFUNCTION, &Transfer::on_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
  set(CURLOPT_WRITEDATA, &transfer);
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const char* path = std::getenv(variable)) set(CURLOPT_CAINFO, path);
  }
  if (!request.token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }
  const CURLcode result = ONMT_CURL(curl_easy_perform)(curl.get());
  if (transfer.error) std::rethrow_exception(transfer.error);
  ONMT_CURL(curl_easy_getinfo)(curl.get(), CURLINFO_RESPONSE_CODE, &transfer.reply.status);
  if (result != CURLE_OK) transfer.reply.failure = ONMT_CURL(curl_easy_strerror)(result);
  transfer.reply.lacks_ranges = result == CURLE_RANGE_ERROR;
  return std::move(transfer.reply);
}

}  // namespace onmt
