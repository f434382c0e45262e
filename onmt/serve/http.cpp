#include "onmt/serve/http.h"

// Some clients send their text in the query or as a form, and many may connect at once.
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 65536
#define CPPHTTPLIB_MAX_LINE_LENGTH 131072
#define CPPHTTPLIB_FORM_URL_ENCODED_PAYLOAD_MAX_LENGTH SIZE_MAX
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#include <fmt/format.h>
#include <httplib.h>

#include <nlohmann/json.hpp>

#include "onmt/base/descriptor.h"
#include "onmt/base/error.h"
#include "onmt/serve/connections.h"
#include "onmt/text/regex.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// Takes the place of a form's type, which would have the library make any number of fields.
constexpr const char* kUnreadForm = "application/x-unread-form";

// The library would cut the name at an equals sign or a semicolon.
std::string name_of(const httplib::FormData& file) {
  static const Regex kName(R"re((?i)^(?!.*;\s*filename\*=).*?;\s*filename="([^"]*)")re");
  const auto header = file.headers.find("Content-Disposition");
  const auto name =
      header == file.headers.end() ? std::vector<TextRange>() : kName.find(header->second);
  return name.empty() ? file.filename : std::string(name[1].of(header->second));
}

HttpRequest view_of(const httplib::Request& request) {
  HttpRequest view{
      .body = request.body,
      .fields = {request.path_params.begin(), request.path_params.end()},
      .header = [&request](const char* name) { return request.get_header_value(name); },
      .client_left = request.is_connection_closed};
  view.fields.insert(request.params.begin(), request.params.end());
  if (request.get_header_value("Content-Type") == kUnreadForm) {
    if (std::cmp_greater(std::ranges::count(request.body, '&'), kMostValuesInRequest))
      throw HttpError(413, fmt::format("a form may have at most {} fields", kMostValuesInRequest));
    for (const std::string& field : split_fields(request.body, '&')) {
      const std::size_t name_end = std::min(field.find('='), field.size());
      view.fields.emplace(
          httplib::decode_query_component(field.substr(0, name_end)),
          httplib::decode_query_component(field.substr(std::min(name_end + 1, field.size()))));
    }
  }
  for (const auto& [name, field] : request.form.fields) view.fields.emplace(name, field.content);
  if (const auto file = request.form.files.find("file"); file != request.form.files.end())
    view.file = {name_of(file->second), file->second.content};
  return view;
}

void send(HttpReply reply, httplib::Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  response.set_content(std::move(reply.body), reply.type);
}

class ConnectionQueue final : public httplib::TaskQueue {
 public:
  explicit ConnectionQueue(std::optional<Connections>& connections) : connections_(connections) {}

  bool enqueue(std::function<void()> connection) override {
    connections_->serve(std::move(connection));
    return true;
  }
  void shutdown() override { connections_.reset(); }

 private:
  std::optional<Connections>& connections_;
};

// A close with unread bytes would reset the connection, and the client would lose our reply.
void drain(httplib::Stream& stream) {
  shutdown(stream.socket(), SHUT_WR);
  for (std::array<char, 16 << 10> bytes{}; stream.read(bytes.data(), bytes.size()) > 0;) {
  }
}

// A body is copied once, and JSON or a form of many small values takes several times its size.
std::size_t memory_for_body(std::size_t size, bool is_upload) {
  constexpr std::size_t kNotWorthCounting = 16 << 10;
  constexpr std::size_t kForValue = 120;
  if (size <= kNotWorthCounting) return 0;
  return 2 * size + (is_upload ? 0 : std::min(10 * size, kForValue * kMostValuesInRequest));
}

// What the handlers need to know of the request on their thread.
thread_local Connections::Client* this_client = nullptr;
thread_local int this_refusal = 0;  // A status, if its body is not to be read.

}  // namespace

HttpReply error_reply(int status, const std::string& message, std::int64_t seconds_to_wait) {
  const nlohmann::json body{{"status", "error"}, {"error", message}};
  HttpReply reply{.body = body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
                  .status = status};
  if (status == 429 || status == 503)
    reply.headers["Retry-After"] = std::to_string(seconds_to_wait);
  return reply;
}

class HttpServer::Listener : public httplib::Server {
 public:
  explicit Listener(const Limits& limits) : limits_(limits) {
    new_task_queue = [this] {
      constexpr std::size_t kLeastBodyBytes = 56 << 20;
      connections_.emplace(limits_.connections,
                           std::max(memory_for_body(limits_.body_bytes, false), kLeastBodyBytes));
      return new ConnectionQueue(connections_);
    };
    // Only this handler can answer before the body is read.
    set_expect_100_continue_handler([](const httplib::Request&, httplib::Response& response) {
      return this_refusal == 0 ? 100 : response.status = this_refusal;
    });
  }

  std::thread thread;

 private:
  void judge_headers(httplib::Request& request) const {
    const std::size_t size = request.has_header("Transfer-Encoding")
                                 ? limits_.body_bytes
                                 : request.get_header_value_u64("Content-Length");
    this_refusal = size > limits_.body_bytes ? 413
                   : this_client->claim(memory_for_body(size, request.is_multipart_form_data()))
                       ? 0
                       : 429;
    const auto replace = [&](const char* name, const char* value) {
      request.headers.erase(name);
      request.set_header(name, value);
    };
    if (this_refusal != 0) replace("Expect", "100-continue");
    if (request.get_header_value("Content-Type").starts_with("application/x-www-form-urlencoded"))
      replace("Content-Type", kUnreadForm);
  }

  // The library times only each read, so a client could hold a thread for ever by sending slowly.
  // This gives each request a deadline as well.
  bool process_and_close_socket(socket_t socket) override {
    const Descriptor owner(socket);
    Connections::Client client(*connections_, socket);
    this_client = &client;
    const time_t seconds = limits_.request_seconds;
    const bool went_well = httplib::detail::process_server_socket_core(
        svr_sock_, socket, keep_alive_max_count_, keep_alive_timeout_sec_,
        [&](bool is_last, bool& is_closed) {
          httplib::detail::SocketStream stream(socket, seconds, 0, seconds, 0, 1000 * seconds,
                                               std::chrono::steady_clock::now());
          bool has_headers = false;
          const bool is_sent = process_request(stream, "", 0, "", 0, is_last, is_closed,
                                               [&](httplib::Request& request) {
                                                 has_headers = true;
                                                 judge_headers(request);
                                               });
          client.claim(0);
          if (std::exchange(this_refusal, 0) != 0) drain(stream);
          return is_sent && has_headers;
        });
    this_client = nullptr;
    shutdown(socket, SHUT_RDWR);
    return went_well;
  }

  Limits limits_;
  std::optional<Connections> connections_;
};

HttpServer::HttpServer(const std::vector<Route>& routes, const Limits& limits)
    : listener_(std::make_unique<Listener>(limits)) {
  Listener& server = *listener_;
  server.set_tcp_nodelay(true).set_payload_max_length(limits.body_bytes);
  server.set_keep_alive_max_count(1000).set_keep_alive_timeout(2);
  server.set_default_headers({{"X-Content-Type-Options", "nosniff"}});
  // The library's default would let a second server share the port, unnoticed.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server.set_error_handler([limits](const httplib::Request&, httplib::Response& response) {
    if (!response.body.empty()) return httplib::Server::HandlerResponse::Unhandled;
    send(error_reply(response.status, response.status == 413
                                          ? fmt::format("the request is over the limit of {} bytes",
                                                        limits.body_bytes)
                                          : httplib::status_message(response.status)),
         response);
    return httplib::Server::HandlerResponse::Handled;
  });

  for (const Route& route : routes) {
    const auto handler = [route](const httplib::Request& request, httplib::Response& response) {
      this_client->set_our_turn(true);
      try {
        send(route.answer(view_of(request)), response);
      } catch (const HttpError& error) {
        send(error_reply(error.status, error.what()), response);
      }
      this_client->set_our_turn(false);
    };
    route.method == Route::Method::get      ? server.Get(route.path, handler)
    : route.method == Route::Method::post   ? server.Post(route.path, handler)
    : route.method == Route::Method::remove ? server.Delete(route.path, handler)
                                            : server.Options(route.path, handler);
  }
}

HttpServer::~HttpServer() { finish(); }

int HttpServer::start(const std::string& ip, int port) {
  const int bound = port == 0                           ? listener_->bind_to_any_port(ip)
                    : listener_->bind_to_port(ip, port) ? port
                                                        : -1;
  if (bound < 0) {
    throw InputError(fmt::format(
        "cannot listen on {}, port {}: it is in use, or the address is not this host's", ip, port));
  }
  listener_->thread = std::thread([this] { listener_->listen_after_bind(); });
  listener_->wait_until_ready();
  return bound;
}

void HttpServer::finish() {
  if (!listener_->thread.joinable()) return;
  listener_->stop();
  listener_->thread.join();
}

}  // namespace onmt
