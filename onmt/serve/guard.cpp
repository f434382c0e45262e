#include "onmt/serve/guard.h"

#include "onmt/base/log.h"
#include "onmt/base/utf8.h"
#include "onmt/device/faults.h"
#include "onmt/options/yaml.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

const Regex& key_scheme() {
  static const Regex kScheme(R"((?i)^(?:Bearer|DeepL-Auth-Key) )");
  return kScheme;
}

std::string key_of(const HttpRequest& request) {
  const std::string header = request.header("Authorization");
  if (const auto scheme = key_scheme().find(header); !scheme.empty())
    return header.substr(scheme[0].end);
  for (const char* name : {"api_key", "auth_key"}) {
    if (const auto field = request.fields.find(name); field != request.fields.end())
      return field->second;
  }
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
    return error_reply(error.status, error.what(), error.seconds_to_wait);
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

std::string header_of(const HttpRequest& request, const char* name) {
  return case_folded(repair_utf8(request.header(name)));
}

bool is_listed(const std::string& name, const Tokens& list) {
  return std::ranges::any_of(list, [&](const std::string& each) {
    return each == "*" || case_folded(each) == name || case_folded(each) == name + "/";
  });
}

// No other site can make a browser send an address or "localhost" for a name of its own.
bool is_known_host(const std::string& header, const Tokens& hosts) {
  static const Regex kPort(R"(:\d*$)");
  static const Regex kOwn(R"(^(?:|localhost|\d+(?:\.\d+){3}|\[[\da-f:.]+\])$)");
  std::string name = header;
  kPort.replace_all(name, "");
  return kOwn.occurs_in(name) || is_listed(name, hosts) || is_listed(header, hosts);
}

// The other site whose page has made this request, if one has. It is "null" if the browser does not
// say which.
std::optional<std::string> foreign_origin(const HttpRequest& request) {
  static const Regex kOrigin(R"(^[^/]+//([^/]*))");
  const std::string site = header_of(request, "Sec-Fetch-Site");
  if (site == "same-origin" || site == "none") return std::nullopt;
  std::string origin = header_of(request, "Origin");
  // Programs such as Weblate name their site too. A page cannot add a key's header without Origin.
  if (origin.empty() && !key_scheme().occurs_in(request.header("Authorization")))
    origin = header_of(request, "Referer");
  const std::vector<TextRange> parts = kOrigin.find(origin);
  if (parts.empty()) return site.empty() && origin.empty() ? std::nullopt : std::optional("null");
  if (parts[1].of(origin) == header_of(request, "Host")) return std::nullopt;
  return std::string(parts[0].of(origin));
}

}  // namespace

// Empty if there is none.
std::string Guard::objection_to(const Route& route, const HttpRequest& request) const {
  using enum Route::Access;
  const std::string host = header_of(request, "Host");
  if (route.access < anywhere && !is_known_host(host, rules_.hosts))
    return fmt::format("this server does not answer to '{}'; see allowed_hosts", excerpt(host));
  const std::optional<std::string> origin = foreign_origin(request);
  if (route.access < linked && origin && !is_listed(*origin, rules_.origins))
    return fmt::format("pages of '{}' may not use this server; see allowed_origins",
                       excerpt(*origin));
  return {};
}

HttpReply Guard::answer_with_key(const Route& route, HttpRequest request) const {
  const std::optional<ApiKey> key = service_.keys().find(key_of(request));
  if (!key) return error_reply(403, "Invalid API key");
  request.key = &*key;
  Route counted = route;
  counted.answer = [&](const HttpRequest& own) {
    service_.keys().count_request(*key);
    return route.answer(own);
  };
  return answer_or_explain(counted, request);
}

HttpReply Guard::answer(const Route& route, const HttpRequest& request) const {
  const auto start = std::chrono::steady_clock::now();
  const std::string objection = objection_to(route, request);
  HttpReply reply = !objection.empty() ? error_reply(403, objection)
                    : route.access == Route::Access::with_key && rules_.needs_key
                        ? answer_with_key(route, request)
                        : answer_or_explain(route, request);
  if (route.error_field != nullptr && reply.status >= 400) {
    Json body = Json::parse(reply.body);
    body[route.error_field] = body["error"];
    reply.body = body.dump();
  }
  if (const std::string origin = header_of(request, "Origin");
      !origin.empty() && is_listed(origin, rules_.origins)) {
    reply.headers.insert(
        {{"Access-Control-Allow-Origin", is_listed("*", rules_.origins) ? "*" : origin},
         {"Access-Control-Allow-Headers", "Authorization, Content-Type"},
         {"Access-Control-Allow-Methods", "GET, POST, DELETE"},
         {"Vary", "Origin"}});
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  service_.metrics().count_request(route.path, reply.status, time.count());
  if (rules_.logs) log::info("{}: {} in {:.3f} s", route.path, reply.status, time.count());
  return reply;
}

std::vector<Route> Guard::guarded(const std::vector<Route>& routes) const {
  std::vector<Route> all;
  for (const Route& route : routes) {
    const Route preflight{Route::Method::options, route.path,
                          [](const HttpRequest&) { return HttpReply{.status = 204}; },
                          Route::Access::without_key};
    for (const Route& each : {route, preflight})
      all.push_back({each.method, each.path, std::bind_front(&Guard::answer, this, each)});
  }
  return all;
}

}  // namespace onmt
