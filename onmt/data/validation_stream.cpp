#include "onmt/data/validation_stream.h"

#include "onmt/base/log.h"

namespace onmt {
namespace {

constexpr std::int64_t kWindowBytes = 16 << 20;

TextModel with_steps(TextModel text, const Steps& steps) {
  text.steps = steps;
  return text;
}

}  // namespace

ValidationStream::ValidationStream(const Corpus& corpus, const DataOptions& options,
                                   const TextModel& text)
    : corpus_(corpus),
      codec_(with_steps(text, corpus_.steps())),
      limit_{options.batch_type, options.valid_batch_size} {
  std::optional<Location> first_empty;
  for (std::int64_t index = 0; index < corpus_.size(); ++index) {
    const RawPair raw = corpus_.read(index);
    if (const std::optional<Pair> pair = encode(index, raw)) {
      ++size_;
      longest_.src = std::max<std::int64_t>(longest_.src, std::ssize(pair->src));
      longest_.tgt = std::max<std::int64_t>(longest_.tgt, std::ssize(pair->tgt));
    } else if (!first_empty) {
      first_empty = corpus_.location(index, raw.faulty_side);
    }
  }
  if (size_ == 0) throw InputError(*first_empty, "every validation pair has an empty side");
  if (first_empty && options.skip_empty_level != SkipEmptyLevel::silent) {
    log::warning("{}: validation leaves out pairs with an empty side, {} in all",
                 first_empty->str(), corpus_.size() - size_);
  }
}

void ValidationStream::for_each(const std::function<void(ValidationBatch)>& use) const {
  for (std::int64_t index = 0; index < corpus_.size();) {
    ValidationBatch window;
    for (std::int64_t bytes = 0; index < corpus_.size() && bytes < kWindowBytes; ++index) {
      RawPair raw = corpus_.read(index);
      std::optional<Pair> pair = encode(index, raw);
      if (!pair) continue;
      bytes += bytes_held(*pair) + std::ssize(raw.text.src) + std::ssize(raw.text.tgt);
      window.pairs.push_back(*std::move(pair));
      window.origins.push_back({corpus_.location(index, Side::src).line, std::move(raw.text.src),
                                std::move(raw.text.tgt)});
    }
    for (const std::vector<std::size_t>& group : group_by_length(window.pairs, limit_)) {
      ValidationBatch batch;
      for (const std::size_t i : group) {
        batch.pairs.push_back(std::move(window.pairs[i]));
        batch.origins.push_back(std::move(window.origins[i]));
      }
      use(std::move(batch));
    }
  }
}

void ValidationStream::for_each_reference(const std::function<void(std::string_view)>& use) const {
  for (std::int64_t index = 0; index < corpus_.size(); ++index) {
    if (const RawPair raw = corpus_.read(index); !raw.fault) use(raw.text.tgt);
  }
}

std::optional<Pair> ValidationStream::encode(std::int64_t index, const RawPair& raw) const {
  if (raw.fault == Drop::empty) return std::nullopt;
  if (raw.fault) {
    throw InputError(corpus_.location(index, raw.faulty_side),
                     fmt::format("{}; mend or remove this validation pair", describe(*raw.fault)));
  }
  Encoded source = codec_.encode_source(raw.text.src);
  Encoded target = codec_.encode_target(raw.text.tgt);
  Pair pair{.src = std::move(source.ids),
            .tgt = std::move(target.ids),
            .key = static_cast<std::uint64_t>(index)};
  if (pair.src.empty() || pair.tgt.empty()) return std::nullopt;
  pair.links = corpus_.links(index, raw, {std::move(source.tokens), std::move(target.tokens)},
                             codec_.pipeline());
  return pair;
}

}  // namespace onmt
