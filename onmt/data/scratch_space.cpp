#include "onmt/data/scratch_space.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <utility>

#include "onmt/base/error.h"

namespace onmt {
namespace {

Descriptor make_nameless_file(const std::string& name) {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string path = folder + "/onmt-corpus-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file) {
    throw InputError(
        {name}, fmt::format("cannot make a copy in {}: {}; set TMPDIR", folder, system_cause()));
  }
  ::unlink(path.c_str());
  return file;
}

void write_copy(const Descriptor& file, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      throw InputError({name}, "cannot write a copy: " + system_cause() +
                                   "; set TMPDIR to a folder with room for it");
    }
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

bool is_pipe(const std::string& path) {
  struct stat status{};
  const int result = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  return result == 0 && S_ISFIFO(status.st_mode);
}

// False once the pipe has ended.
bool copy_chunk(int pipe, const Descriptor& copy, const std::string& name) {
  std::array<char, 1 << 16> chunk;
  const ssize_t count = ::read(pipe, chunk.data(), chunk.size());
  if (count > 0) write_copy(copy, {chunk.data(), static_cast<std::size_t>(count)}, name);
  if (count < 0 && errno != EAGAIN && errno != EINTR) {
    throw InputError({name}, "cannot read this file: " + system_cause());
  }
  return count != 0;
}

}  // namespace

void ScratchSpace::drain_pipes(const std::vector<std::string>& paths) {
  std::vector<std::string> pipes;
  std::ranges::copy_if(paths, std::back_inserter(pipes), is_pipe);
  if (pipes.size() < 2) return;

  std::map<std::string, Descriptor> unfinished;
  for (const std::string& path : std::set(pipes.begin(), pipes.end())) {
    unfinished.emplace(path, open_input(path));
    drained_.emplace(path, make_nameless_file(input_name(path)));
  }
  while (!unfinished.empty()) {
    std::vector<pollfd> requests;
    requests.reserve(unfinished.size());
    for (const auto& [path, pipe] : unfinished) requests.push_back({pipe.get(), POLLIN});
    poll(requests.data(), requests.size(), -1);
    auto entry = unfinished.begin();
    for (const pollfd& request : requests) {
      const std::string& path = entry->first;
      const bool goes_on =
          request.revents == 0 || copy_chunk(request.fd, drained_.at(path), input_name(path));
      entry = goes_on ? std::next(entry) : unfinished.erase(entry);
    }
  }
}

TextSource ScratchSpace::open(const std::string& path) const {
  const auto drained = drained_.find(path);
  if (drained == drained_.end()) return TextSource(path);
  ::lseek(drained->second.get(), 0, SEEK_SET);
  return {Descriptor(fcntl(drained->second.get(), F_DUPFD_CLOEXEC, 0)), input_name(path)};
}

TextSource ScratchSpace::converted(const std::string& name,
                                   const std::function<void(const Write&)>& make) {
  constexpr std::size_t kBytesAtOnce = 1 << 20;
  Descriptor file = make_nameless_file(name);
  std::string buffer;
  make([&](std::string_view bytes) {
    if (buffer.append(bytes).size() >= kBytesAtOnce)
      write_copy(file, std::exchange(buffer, {}), name);
  });
  write_copy(file, buffer, name);
  ::lseek(file.get(), 0, SEEK_SET);
  return {std::move(file), name};
}

void ScratchSpace::append_to_copies(std::string_view bytes, const std::string& name) {
  if (!copies_) copies_ = std::make_shared<Descriptor>(make_nameless_file(name));
  write_copy(*copies_, bytes, name);
  copied_bytes_ += std::ssize(bytes);
}

}  // namespace onmt
