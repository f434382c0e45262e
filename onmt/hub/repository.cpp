#include "onmt/hub/repository.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <nlohmann/json.hpp>
#include "onmt/base/atomic_file.h"
#include "onmt/base/line_reader.h"
#include "onmt/hub/blob.h"
#include "onmt/options/scalar.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name, const std::string& otherwise = {}) {
  const char* value = std::getenv(name);
  std::string text = value != nullptr && *value != 0 ? value : otherwise;
  return text.starts_with("~/") ? variable("HOME") + text.substr(1) : text;
}

fs::path hub_home() {
  return variable("HF_HOME", variable("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
}

std::string first_word_in(const fs::path& path) {
  constexpr std::size_t kMostBytes = 4096;
  const Tokens words = fs::exists(path) ? split_words(read_text_file(path, kMostBytes)) : Tokens();
  return words.empty() ? "" : words.front();
}

// Whatever the hub says becomes part of a path, so it may have no slash.
bool is_plain_name(std::string_view name) {
  static const Regex kName(R"(^[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}\z)");
  return kName.occurs_in(name);
}

}  // namespace

bool is_hub_name(const std::string& path) {
  static const Regex kOurs(
      R"((?i)^(?:models|run|data)/|_step_\d+$|\.(?:safetensors|pth?|bin|npz|gguf|ckpt|onnx|json|ya?ml|model|spm|zip|gz|argosmodel)$)");
  const Tokens parts = split_fields(path, '/');
  std::error_code error;
  return parts.size() == 2 && std::ranges::all_of(parts, is_plain_name) && !kOurs.occurs_in(path) &&
         fs::symlink_status(parts.front(), error).type() == fs::file_type::not_found;
}

HubRepository::HubRepository(std::string name) : name_(std::move(name)) {
  std::string folder = "models--" + name_;
  replace_all(folder, "/", "--");
  cache_ = fs::path(variable("HF_HUB_CACHE", hub_home() / "hub")) / folder;
}

fs::path HubRepository::cached(const std::string& branch) const {
  const std::string commit = first_word_in(cache_ / "refs" / branch);
  const fs::path snapshot = cache_ / "snapshots" / commit;
  return is_plain_name(commit) && fs::is_directory(snapshot) ? snapshot : fs::path();
}

void HubRepository::require_access(const WebReply& reply) const {
  if (reply.status != 401 && reply.status != 403 && reply.status != 404) return;
  throw InputError({name_}, fmt::format("there is no such file, and {} has no such model for you "
                                        "(status {}). A private or gated one needs {}",
                                        endpoint_, reply.status,
                                        token_.empty() ? "HF_TOKEN" : "a token with access to it"));
}

std::string HubRepository::list() {
  if (Regex("(?i)^(?:1|on|yes|true)$").occurs_in(variable("HF_HUB_OFFLINE")))
    return "HF_HUB_OFFLINE is set";
  endpoint_ = variable("HF_ENDPOINT", "https://huggingface.co");
  while (endpoint_.ends_with('/')) endpoint_.pop_back();
  token_ = join(split_words(variable(
                    "HF_TOKEN", first_word_in(variable("HF_TOKEN_PATH", hub_home() / "token")))),
                "");
  std::string body;
  const WebReply reply =
      fetch({fmt::format("{}/api/models/{}/revision/main", endpoint_, name_), token_},
            [&](std::string_view bytes) {
              constexpr std::size_t kMostBytes = 16 << 20;
              if (body.append(bytes).size() > kMostBytes)
                throw InputError({name_}, "its list of files is too long");
            });
  require_access(reply);
  if (!reply.failure.empty())
    return fmt::format(
        "{} failed: {}", endpoint_,
        reply.status >= 400 ? fmt::format("status {}", reply.status) : reply.failure);
  try {
    const nlohmann::json model = nlohmann::json::parse(body);
    commit_ = model.at("sha");
    for (const nlohmann::json& file : model.at("siblings")) files_.push_back(file.at("rfilename"));
  } catch (const nlohmann::json::exception&) {
    commit_.clear();
  }
  std::erase_if(files_, std::not_fn(is_plain_name));
  return is_plain_name(commit_) ? "" : endpoint_ + " does not answer as a hub does";
}

void HubRepository::download(const std::string& file) const {
  static const Regex kQuotes(R"(^W/|")");
  const fs::path link = folder() / file;
  if (fs::exists(link)) return;
  Blob blob{name_ + "/" + file,
            {fmt::format("{}/{}/resolve/{}/{}", endpoint_, name_, commit_, file), token_}};
  // A large file lies on another host, and the hub's own reply describes it.
  const WebReply reply = fetch({blob.request.url, token_, /*wants_only_headers=*/true});
  const auto header = [&](const char* own, const char* plain) {
    return reply.header(reply.headers.contains(own) ? own : plain);
  };
  blob.etag = header("x-linked-etag", "etag");
  kQuotes.replace_all(blob.etag, "");
  if (!reply.headers.contains("x-linked-size")) {
    require_access(reply);
    if (!reply.failure.empty())
      throw InputError({blob.name}, "it cannot be downloaded: " + reply.failure);
  }
  if (!is_plain_name(blob.etag) ||
      !scalar::parse(header("x-linked-size", "content-length"), blob.size))
    throw InputError({blob.name}, endpoint_ + " gives no checksum or no size for it");

  // The ranks of a run, and Hugging Face's libraries, wait for each other by this lock.
  const fs::path lock_path =
      cache_.parent_path() / ".locks" / cache_.filename() / (blob.etag + ".lock");
  for (const fs::path& each : {lock_path.parent_path(), cache_ / "blobs", folder()})
    require_writable_folder(each);
  const Descriptor lock(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664));
  flock(lock.get(), LOCK_EX);
  if (!fs::exists(cache_ / "blobs" / blob.etag)) onmt::download(blob, cache_ / "blobs" / blob.etag);
  if (fs::exists(link)) return;
  fs::remove(link);
  fs::create_symlink("../../blobs/" + blob.etag, link);
}

void HubRepository::pin() const {
  for (const char* branch : {"main", kPinned}) write_file(cache_ / "refs" / branch, commit_);
}

}  // namespace onmt
