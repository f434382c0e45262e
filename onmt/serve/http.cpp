#include "onmt/serve/http.h"

// Some clients send their text in the query or as a form, and many may connect at once.
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 65536
#define CPPHTTPLIB_MAX_LINE_LENGTH 131072
#define CPPHTTPLIB_FORM_URL_ENCODED_PAYLOAD_MAX_LENGTH SIZE_MAX
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#include <fmt/format.h>
#include <httplib.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "onmt/base/descriptor.h"
#include "onmt/base/error.h"

namespace onmt {
namespace {

HttpRequest view_of(const httplib::Request& request) {
  HttpRequest view{
      .body = request.body,
      .fields = {request.path_params.begin(), request.path_params.end()},
      .header = [&request](const char* name) { return request.get_header_value(name); },
      .client_left = request.is_connection_closed};
  view.fields.insert(request.params.begin(), request.params.end());
  for (const auto& [name, field] : request.form.fields) view.fields.emplace(name, field.content);
  if (const auto file = request.form.files.find("file"); file != request.form.files.end())
    view.file = {file->second.filename, file->second.content};
  return view;
}

void send(HttpReply reply, httplib::Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  response.set_content(std::move(reply.body), reply.type);
}

void allow_origins(httplib::Response& response) {
  response.set_header("Access-Control-Allow-Origin", "*");
  response.set_header("Access-Control-Allow-Headers", "Authorization, Content-Type");
  response.set_header("Access-Control-Allow-Methods", "GET, POST");
}

// Gives a connection to the thread that was busy last. The library's pool takes its threads in
// turn, so that memory would creep up until each had filled its stack and its caches.
class ConnectionPool final : public httplib::TaskQueue {
 public:
  // As many connections as there are threads may wait for one.
  explicit ConnectionPool(std::size_t threads) : threads_(threads) {
    for (std::thread& thread : threads_) thread = std::thread([this] { work(); });
  }

  bool enqueue(std::function<void()> connection) override {
    const std::scoped_lock lock(mutex_);
    if (waiting_.size() >= threads_.size()) return false;
    waiting_.push_back(std::move(connection));
    if (!idle_.empty()) wake_one();
    return true;
  }

  void shutdown() override {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    while (!idle_.empty()) wake_one();
    lock.unlock();
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  void wake_one() {
    idle_.back()->notify_one();
    idle_.pop_back();
  }

  void work() {
    std::condition_variable woken;
    std::unique_lock lock(mutex_);
    while (!is_closing_ || !waiting_.empty()) {
      if (waiting_.empty()) {
        idle_.push_back(&woken);
        woken.wait(lock, [&] { return std::ranges::count(idle_, &woken) == 0; });
        continue;
      }
      const std::function<void()> connection = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      connection();
      lock.lock();
    }
  }

  std::mutex mutex_;  // Guards the next three.
  std::deque<std::function<void()>> waiting_;
  std::vector<std::condition_variable*> idle_;
  bool is_closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace

HttpReply error_reply(int status, const std::string& message) {
  const nlohmann::json body{{"status", "error"}, {"error", message}};
  HttpReply reply{.body = body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
                  .status = status};
  if (status == 429 || status == 503) reply.headers["Retry-After"] = "1";
  return reply;
}

class HttpServer::Listener : public httplib::Server {
 public:
  explicit Listener(int request_seconds) : request_seconds_(request_seconds) {}

  std::thread thread;

 private:
  // The library times only each read, so a client could hold a thread for ever by sending slowly.
  // This gives each request a deadline as well.
  bool process_and_close_socket(socket_t socket) override {
    const Descriptor owner(socket);
    const bool went_well = httplib::detail::process_server_socket_core(
        svr_sock_, socket, keep_alive_max_count_, keep_alive_timeout_sec_,
        [&](bool is_last, bool& is_closed) {
          const auto start = std::chrono::steady_clock::now();
          httplib::detail::SocketStream stream(socket, request_seconds_, 0, request_seconds_, 0,
                                               1000 * request_seconds_, start);
          bool has_headers = false;
          const bool is_sent = process_request(stream, "", 0, "", 0, is_last, is_closed,
                                               [&](httplib::Request&) { has_headers = true; });
          return is_sent && has_headers;
        });
    shutdown(socket, SHUT_RDWR);
    return went_well;
  }

  time_t request_seconds_;
};

HttpServer::HttpServer(const std::vector<Route>& routes, const Limits& limits)
    : listener_(std::make_unique<Listener>(limits.request_seconds)) {
  Listener& server = *listener_;
  server.new_task_queue = [count = limits.connections] { return new ConnectionPool(count); };
  server.set_tcp_nodelay(true).set_payload_max_length(limits.body_bytes);
  server.set_keep_alive_max_count(1000).set_keep_alive_timeout(2);
  server.set_default_headers({{"X-Content-Type-Options", "nosniff"}});
  // The library's default would let a second server share the port, unnoticed.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server.set_error_handler([limits](const httplib::Request&, httplib::Response& response) {
    if (!response.body.empty()) return;
    send(error_reply(response.status, response.status == 413
                                          ? fmt::format("the request is over the limit of {} bytes",
                                                        limits.body_bytes)
                                          : httplib::status_message(response.status)),
         response);
  });

  for (const Route& route : routes) {
    const auto handler = [route](const httplib::Request& request, httplib::Response& response) {
      if (route.allows_origins) allow_origins(response);
      send(route.answer(view_of(request)), response);
    };
    route.method == Route::Method::get ? server.Get(route.path, handler)
                                       : server.Post(route.path, handler);
    if (!route.allows_origins) continue;
    server.Options(route.path, [](const httplib::Request&, httplib::Response& response) {
      response.status = 204;
      allow_origins(response);
    });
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
