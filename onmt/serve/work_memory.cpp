#include "onmt/serve/work_memory.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>

#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/office.h"
#include "onmt/serve/http.h"

namespace onmt {
namespace {

std::size_t most_attributes(std::string_view text) {
  std::size_t count = 0;
  bool is_in_tag = false;
  for (const char c : text) {
    if (c == '<' || c == '>') is_in_tag = c == '<';
    count += is_in_tag && (is_ascii_space(c) || c == '/') ? 1 : 0;
  }
  return count;
}

}  // namespace

std::size_t work_bytes(const Tokens& texts, std::string_view format, std::size_t glossary_bytes,
                       int n_best) {
  constexpr std::size_t kMostParts = 100'000;
  // Each of these is for one byte or one part, as measured on the worst requests that we know.
  constexpr std::size_t kForCopies = 8;
  constexpr std::size_t kForSentencesInHand = 200;
  constexpr std::size_t kForPart = 600;
  constexpr std::size_t kForAttribute = 130;
  constexpr std::size_t kForGlossary = 50;
  std::size_t bytes = 0;
  std::size_t parts = 0;
  std::size_t attributes = 0;
  if (is_archive(format)) {
    constexpr std::size_t kForXml = 50;
    const std::size_t xml = unpacked_xml_bytes(texts.front());
    return kForGlossary * glossary_bytes + kForCopies * texts.front().size() + kForXml * xml +
           kForSentencesInHand * std::min(xml, kTextBytesAtOnce);
  }
  const FileFormat* known = format_named(format);
  for (const std::string& text : texts) {
    for (const char mark : known != nullptr ? known->part_marks : "")
      parts += std::ranges::count(text, mark);
    bytes += text.size();
    attributes += most_attributes(text);
    parts += 1 + std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) +
             std::ranges::count(text, '<');
  }
  if (parts > kMostParts)
    throw HttpError(413,
                    fmt::format("a request may have at most {} lines, tags and cells", kMostParts));
  return kForGlossary * glossary_bytes + kForAttribute * attributes +
         kForSentencesInHand * std::min(bytes, kTextBytesAtOnce) * n_best +
         (kForCopies * bytes + kForPart * parts) * n_best;
}

std::shared_ptr<void> WorkMemory::take(std::size_t bytes,
                                       const std::function<void()>& while_waiting) {
  constexpr std::chrono::milliseconds kBetweenLooks(100);
  constexpr std::size_t kWorthReturning = 16 << 20;
  std::unique_lock lock(mutex_);
  while (!has_more_.wait_for(lock, kBetweenLooks, [&] { return free_bytes_ >= bytes; }))
    while_waiting();
  free_bytes_ -= bytes;
  return {nullptr, [this, bytes](void*) {
            // The next request may be on a thread with another heap, and could not reuse it.
            if (bytes > kWorthReturning) malloc_trim(0);
            const std::scoped_lock lock(mutex_);
            free_bytes_ += bytes;
            has_more_.notify_all();
          }};
}

}  // namespace onmt
