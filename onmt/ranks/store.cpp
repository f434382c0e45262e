#include "onmt/ranks/store.h"

#include <ATen/ATen.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <thread>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "onmt/base/error.h"

namespace onmt {
namespace {

using Bytes = std::vector<std::uint8_t>;

// The server would listen on every interface, which ranks on one host have no need of.
void listen_on_loopback(c10d::TCPStoreOptions& options) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  sockaddr_in address{AF_INET, htons(options.port), {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic, &size) != 0) {
    throw InputError(fmt::format("cannot listen on port {}: {}; choose another master_port",
                                 options.port, std::strerror(errno)));
  }
  options.masterListenFd = listener;
  options.port = ntohs(address.sin_port);
}

}  // namespace

Store::Store(const Placement& place, std::chrono::milliseconds timeout) : place_(place) {
  if (place.host.empty())
    throw InputError("the ranks are on several hosts; set master_ip to rank 0's");
  const char* agent = std::getenv("TORCHELASTIC_USE_AGENT_STORE");
  c10d::TCPStoreOptions options{
      .port = static_cast<std::uint16_t>(place.port),
      .isServer = place.rank == 0 && !(agent && std::string(agent) == "True"),
      .waitWorkers = false,
      .timeout = timeout};
  if (options.isServer && (place.host == "127.0.0.1" || place.host == "localhost")) {
    listen_on_loopback(options);
  }
  port_ = options.port;
  // torchrun's server outlives a failed attempt.
  const char* attempt = std::getenv("TORCHELASTIC_RESTART_COUNT");
  store_ = c10::make_intrusive<c10d::PrefixStore>(
      fmt::format("onmt{}", attempt ? attempt : ""),
      c10::make_intrusive<c10d::TCPStore>(place.host, options));
}

Transport::Poll Store::start_sum(const at::Tensor& tensor) {
  constexpr std::int64_t kLargestPiece = 1 << 19;  // The server takes values of up to 8 MB.
  std::vector<std::pair<at::Tensor, std::string>> pieces;
  for (const at::Tensor& piece : tensor.view(-1).split(kLargestPiece)) {
    pieces.emplace_back(piece, fmt::format("sum{}", sums_++));
    const auto* bytes = static_cast<const std::uint8_t*>(piece.data_ptr());
    store_->set(fmt::format("{}/{}", pieces.back().second, place_.rank),
                Bytes(bytes, bytes + piece.nbytes()));
  }
  return [this, pieces]() mutable {
    while (!pieces.empty() && finish_sum(pieces.back().first, pieces.back().second))
      pieces.pop_back();
    return pieces.empty();
  };
}

bool Store::finish_sum(const at::Tensor& tensor, const std::string& name) const {
  std::vector<std::string> keys(place_.size);
  for (int rank = 0; rank < place_.size; ++rank) keys[rank] = fmt::format("{}/{}", name, rank);
  if (!store_->check(keys)) return false;
  tensor.zero_();
  for (Bytes& share : store_->multiGet(keys)) {
    TORCH_CHECK(share.size() == tensor.nbytes(), "the ranks' models differ in size");
    tensor.add_(at::from_blob(share.data(), tensor.sizes(), tensor.options()));
  }
  keys.push_back(name + "/readers");
  if (store_->add(keys.back(), 1) == place_.size) {
    for (const std::string& key : keys) store_->deleteKey(key);
  }
  return true;
}

// The server ends with rank 0, which therefore gives the others a moment to read its last words.
void Store::close() {
  using namespace std::chrono_literals;
  store_->add("closed", 1);
  for (auto waited = 0ms; place_.rank == 0 && waited < 3s; waited += 10ms) {
    if (store_->add("closed", 0) == place_.size) return;
    std::this_thread::sleep_for(10ms);
  }
}

void Store::report_failure(const std::string& message) {
  store_->compareSet("failure", Bytes(), Bytes(message.begin(), message.end()));
}

std::optional<std::string> Store::failure() const {
  if (!store_->check({"failure"})) return std::nullopt;
  return store_->get_to_str("failure");
}

}  // namespace onmt
