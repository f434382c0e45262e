#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// HTTP as the routes see it. Only http.cpp includes cpp-httplib, which is slow to compile.
namespace onmt {

inline constexpr std::size_t kMostValuesInRequest = 100'000;

struct ApiKey;

struct HttpRequest {
  struct File {
    std::string name;
    std::string_view bytes;
  };

  std::string_view body;
  std::multimap<std::string, std::string> fields;  // Of the query, the form and the path.
  std::optional<File> file;                        // The form's part that is named "file".
  std::function<std::string(const char*)> header;  // Empty if there is none.
  std::function<bool()> client_left;
  const ApiKey* key = nullptr;  // If the route needs one.
};

struct HttpReply {
  std::string body;
  std::string type = "application/json";
  int status = 200;
  std::map<std::string, std::string> headers;
};

// Its message goes to the client.
class HttpError : public std::runtime_error {
 public:
  HttpError(int status, const std::string& message, std::int64_t seconds_to_wait = 1)
      : std::runtime_error(message), status(status), seconds_to_wait(seconds_to_wait) {}

  int status;
  std::int64_t seconds_to_wait;
};

// {"error": message}, with Retry-After if the server is only busy.
HttpReply error_reply(int status, const std::string& message, std::int64_t seconds_to_wait = 1);

struct Route {
  enum class Method { get, post, remove, options };
  enum class Access {
    with_key,
    without_key,
    linked,    // Nor does it matter which site has led the user here.
    anywhere,  // Nor by which name the server is called.
  };

  Method method;
  std::string path;  // A part such as :id matches any, and becomes a field.
  std::function<HttpReply(const HttpRequest&)> answer;
  Access access = Access::with_key;
  const char* error_field = nullptr;  // Another name that its protocol has for an error's message.
};

class HttpServer {
 public:
  struct Limits {
    std::size_t body_bytes = 0;
    int connections = 0;      // Served at once. Further ones wait.
    int request_seconds = 0;  // For a client to send all of a request.
  };

  // The routes must not throw.
  HttpServer(const std::vector<Route>& routes, const Limits& limits);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  // Returns the port, which it picks if it is given 0. Throws InputError if it cannot listen there.
  int start(const std::string& ip, int port);

  // Takes no more connections, and returns once the requests that it has are answered.
  void finish();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace onmt
