#include "onmt/ranks/store.h"

#include <ATen/ATen.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>

#include <thread>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "onmt/base/error.h"

namespace onmt {
namespace {

using Bytes = std::vector<std::uint8_t>;

// The server has no authentication, and would by itself listen on every interface.
void listen_only_on(const Placement& place, c10d::TCPStoreOptions& options) {
  const auto refusal = [&](const char* cause) {
    return InputError(
        fmt::format("cannot listen on {}, port {}: {}; check master_ip and master_port", place.host,
                    options.port, cause));
  };
  const addrinfo wanted{.ai_family = place.host.find(':') == std::string::npos ? AF_INET : AF_INET6,
                        .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int fault =
          getaddrinfo(place.host.c_str(), std::to_string(options.port).c_str(), &wanted, &found))
    throw refusal(gai_strerror(fault));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  // The port lies at the same place in both kinds of address.
  const auto& address = *reinterpret_cast<const sockaddr_in*>(found->ai_addr);
  const bool is_loopback = found->ai_family == AF_INET &&
                           ntohl(address.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  if (is_loopback && place.local_size < place.size && place.host != "localhost" &&
      !place.host.starts_with("127."))
    throw refusal(
        "on this host that name is loopback, which the others cannot reach, so give its address");

  const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  if (bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, found->ai_addr, &found->ai_addrlen) != 0)
    throw refusal(std::strerror(errno));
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
  if (options.isServer) listen_only_on(place, options);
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
