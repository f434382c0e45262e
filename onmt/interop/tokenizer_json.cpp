#include "onmt/interop/tokenizer_json.h"

#include <fmt/format.h>

#include <boost/beast/core/detail/base64.hpp>

#include "onmt/options/yaml.h"
#include "onmt/text/sentencepiece_file.h"
#include "onmt/text/vocabulary.h"

namespace onmt {
namespace {

using nlohmann::json;

std::string from_base64(const std::string& text) {
  namespace base64 = boost::beast::detail::base64;
  std::string bytes(text.size(), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  return bytes;
}

// SentencePiece trims and squeezes spaces by itself, so only the character map is needed.
std::string character_map(const json& normalizer, const std::string& path) {
  if (normalizer.is_null()) return {};
  const auto type = normalizer.at("type").get<std::string>();
  if (type == "Precompiled") return from_base64(normalizer.at("precompiled_charsmap"));
  if (type == "Strip" ||
      (type == "Replace" && normalizer.at("pattern") == json{{"Regex", " {2,}"}}))
    return {};
  if (type != "Sequence") {
    throw InputError({path}, fmt::format("its normaliser {} is not supported", excerpt(type)));
  }
  std::string map;
  for (const json& step : normalizer.at("normalizers")) map += character_map(step, path);
  return map;
}

std::vector<Piece> unigram_pieces(const json& model) {
  std::vector<Piece> pieces;
  for (const json& entry : model.at("vocab")) pieces.push_back({entry.at(0), entry.at(1)});
  return pieces;
}

// A piece scores by the first merge that makes it.
std::vector<Piece> bpe_pieces(const json& model) {
  StringMap<float> ranks;
  for (const json& merge : model.at("merges")) {
    std::string made = merge_as_line(merge);
    std::erase(made, ' ');
    ranks.emplace(std::move(made), ranks.size());
  }
  std::vector<Piece> pieces;
  for (const auto& entry : model.at("vocab").items()) {
    const auto rank = ranks.find(entry.key());
    pieces.push_back(
        {entry.key(), -(rank == ranks.end() ? static_cast<float>(ranks.size()) : rank->second)});
  }
  return pieces;
}

}  // namespace

std::string merge_as_line(const json& merge) {
  return merge.is_array() ? join(merge.get<Tokens>()) : merge.get<std::string>();
}

std::string sentencepiece_model_of(const JsonFile& tokenizer, const Tokens& special) {
  const json& model = tokenizer.root().at("model");
  const bool is_unigram = model.at("vocab").is_array();
  SentencePieceParts parts{is_unigram, is_unigram ? unigram_pieces(model) : bpe_pieces(model),
                           character_map(tokenizer.get("normalizer", json()), tokenizer.path())};
  const StringSet controls(special.begin(), special.end());
  const bool has_bytes = model.value("byte_fallback", false);
  for (Piece& piece : parts.pieces) {
    if (piece.text == kUnknownToken) {
      piece.type = Piece::Type::unknown;
    } else if (controls.contains(piece.text)) {
      piece.type = Piece::Type::control;
    } else if (has_bytes && piece.text.starts_with("<0x")) {
      piece.type = Piece::Type::byte;
    }
  }
  return serialize(parts);
}

}  // namespace onmt
