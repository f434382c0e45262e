#include "onmt/serve/glossary_store.h"

#include <fmt/chrono.h>
#include <random>
#include "onmt/base/atomic_file.h"
#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

std::string random_uuid() {
  std::random_device random;
  const auto part = [&] { return random() & 0xFFFFU; };
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", random(), part(), part() >> 4,
                     part() >> 2 | 0x8000U, part(), random());
}

// Clients are not told of the server's paths.
template <class Work>
auto in_storage(Work work) {
  try {
    return work();
  } catch (const HttpError&) {
    throw;
  } catch (const std::exception& error) {
    log::write(log::Level::error, fmt::format("glossary_folder: {}", error.what()));
    throw HttpError(500, "the server cannot keep glossaries; see its log");
  }
}

Json read_glossary(const std::filesystem::path& path) {
  constexpr std::size_t kMostBytes = 4 << 20;
  std::string text;
  for (TextSource source(path); !source.ended() && text.size() < kMostBytes;)
    source.read_some(text);
  return Json::parse(text);
}

}  // namespace

std::vector<std::filesystem::path> GlossaryStore::files_of(const std::string& owner) const {
  std::vector<std::filesystem::path> files;
  if (!std::filesystem::exists(folder_of(owner))) return files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(owner))) {
    if (entry.path().extension() == ".json") files.push_back(entry.path());
  }
  return files;
}

Json GlossaryStore::add(const std::string& owner, Json glossary) {
  constexpr std::size_t kMostGlossaries = 1000;
  const std::string id = random_uuid();
  glossary["glossary_id"] = id;
  glossary["creation_time"] = fmt::format(
      "{:%FT%T}Z", std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()));
  const std::scoped_lock lock(mutex_);
  in_storage([&] {
    if (files_of(owner).size() >= kMostGlossaries)
      throw HttpError(
          456, fmt::format("a key may have at most {} glossaries; delete some", kMostGlossaries));
    require_writable_folder(folder_of(owner));
    std::filesystem::permissions(folder_of(owner), std::filesystem::perms::owner_all);
    write_file(folder_of(owner) / (id + ".json"), json_reply(glossary).body);
  });
  glossary.erase("entries");
  return glossary;
}

Json GlossaryStore::get(const std::string& owner, const std::string& id) const {
  static const Regex kUuid(R"(^[0-9a-f-]{36}\z)");
  const std::scoped_lock lock(mutex_);
  return in_storage([&] {
    const std::filesystem::path path = folder_of(owner) / (id + ".json");
    if (!kUuid.occurs_in(id) || !std::filesystem::exists(path))
      throw HttpError(404, "Glossary not found");
    return read_glossary(path);
  });
}

void GlossaryStore::remove(const std::string& owner, const std::string& id) {
  get(owner, id);
  const std::scoped_lock lock(mutex_);
  in_storage([&] { std::filesystem::remove(folder_of(owner) / (id + ".json")); });
}

Json GlossaryStore::list(const std::string& owner) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Json> all;
  in_storage([&] {
    for (const std::filesystem::path& path : files_of(owner))
      all.emplace_back(read_glossary(path)).erase("entries");
  });
  std::ranges::sort(all, {}, [](const Json& each) { return each.value("creation_time", ""); });
  return all;
}

}  // namespace onmt
