#include "onmt/serve/routes.h"

namespace onmt {
namespace {

// The files of web/, which the build puts into the program.
std::string web_file(const std::string& name) {
  static const std::map<std::string, std::string_view> kFiles{
#include "web_files.inc"
  };
  return std::string(kFiles.at(name));
}

Route fixed_route(const std::string& path, HttpReply reply, Route::Access access) {
  return {Route::Method::get, path,
          [reply = std::move(reply)](const HttpRequest&) { return reply; }, access};
}

}  // namespace

std::vector<Route> own_routes(Service& service, const std::string& url_root) {
  const HttpReply page{
      web_file("index.html"),
      "text/html; charset=utf-8",
      200,
      {{"Content-Security-Policy",
        "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"}}};
  std::string specification = web_file("openapi.json");
  replace_all(specification, "\"/translator/", "\"" + url_root + "/");
  using enum Route::Access;
  std::vector routes{
      fixed_route("/", page, linked),
      fixed_route("/page.css", {web_file("page.css"), "text/css; charset=utf-8"}, linked),
      fixed_route("/page.js", {web_file("page.js"), "text/javascript; charset=utf-8"}, linked),
      fixed_route("/health", json_reply({{"status", "ok"}}), anywhere),
      fixed_route(url_root + "/health", json_reply({{"status", "ok"}}), anywhere)};
  routes.push_back({Route::Method::get, "/openapi.json",
                    [specification = Json::parse(specification)](const HttpRequest& request) {
                      Json own = specification;
                      if (const std::string prefix = forwarded_prefix(request); !prefix.empty())
                        own["servers"] = Json::array({{{"url", prefix}}});
                      return json_reply(own);
                    }});
  routes.push_back({Route::Method::get, "/metrics", [&service](const HttpRequest&) {
                      return HttpReply{service.metrics_text(), "text/plain; version=0.0.4"};
                    }});
  return routes;
}

}  // namespace onmt
