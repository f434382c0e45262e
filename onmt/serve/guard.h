#pragma once

#include "onmt/serve/service.h"

namespace onmt {

// Decides who may use the routes. A browser lets any site's page call a server on loopback, and any
// site may point its own name at 127.0.0.1, so other origins and hosts must be listed.
class Guard {
 public:
  struct Rules {
    bool needs_key = false;
    Tokens origins;  // Either list may hold "*".
    Tokens hosts;
    bool logs = false;
  };

  Guard(Service& service, Rules rules) : service_(service), rules_(std::move(rules)) {}

  // The routes, each with a browser's preflight. They turn exceptions into replies, and count and
  // perhaps log each request. The guard must outlive them.
  std::vector<Route> guarded(const std::vector<Route>& routes) const;

 private:
  std::string objection_to(const Route& route, const HttpRequest& request) const;
  HttpReply answer_with_key(const Route& route, HttpRequest request) const;
  HttpReply answer(const Route& route, const HttpRequest& request) const;

  Service& service_;
  Rules rules_;
};

}  // namespace onmt
