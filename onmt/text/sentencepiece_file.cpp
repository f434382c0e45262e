#include "onmt/text/sentencepiece_file.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <array>
#include <bit>

#include "onmt/base/error.h"

namespace onmt {
namespace {

// A protocol buffer's field is its number and kind, and then its value.
std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string integer_field(int number, int value) { return varint(number << 3) + varint(value); }

std::string bytes_field(int number, std::string_view bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + std::string(bytes);
}

std::string float_field(int number, float value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(float)>>(value);
  return varint(number << 3 | 5) + std::string(bytes.begin(), bytes.end());
}

}  // namespace

std::string serialize(const Piece& piece) {
  return bytes_field(1, bytes_field(1, piece.text) + float_field(2, piece.score) +
                            integer_field(3, static_cast<int>(piece.type)));
}

std::string serialize(const SentencePieceParts& parts) {
  enum { kTrainer = 2, kNormalizer = 3 };
  enum { kCharacterMap = 2, kModelType = 3, kByteFallback = 35 };
  std::string model;
  for (const Piece& piece : parts.pieces) model += serialize(piece);
  const bool has_bytes = std::ranges::count(parts.pieces, Piece::Type::byte, &Piece::type) > 0;
  return model +
         bytes_field(kTrainer, integer_field(kModelType, parts.is_unigram ? 1 : 2) +
                                   integer_field(kByteFallback, has_bytes ? 1 : 0)) +
         bytes_field(kNormalizer, bytes_field(kCharacterMap, parts.normalizer));
}

Tokens pieces_in(std::string_view model, const std::string& name) {
  sentencepiece::SentencePieceProcessor processor;
  if (!processor.LoadFromSerializedProto(model).ok()) {
    throw InputError({name}, "this is not a SentencePiece model");
  }
  Tokens pieces;
  for (int id = 0; id < processor.GetPieceSize(); ++id) pieces.push_back(processor.IdToPiece(id));
  return pieces;
}

}  // namespace onmt
