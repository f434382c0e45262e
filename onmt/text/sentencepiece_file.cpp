#include "onmt/text/sentencepiece_file.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <cstring>

#include "onmt/base/error.h"
#include "onmt/base/protobuf.h"

namespace onmt {

namespace {

// Field numbers: of the model, and then of the messages in it.
enum { kPieces = 1, kTrainer = 2, kNormalizer = 3 };
enum { kPieceText = 1, kPieceScore = 2, kPieceType = 3 };
enum { kModelType = 3, kByteFallback = 35 };
enum { kCharacterMap = 2, kAddsSpace = 3 };

Piece parse_piece(std::string_view message) {
  Piece piece;
  for (const auto& [number, integer, bytes] : protobuf::fields_of(message)) {
    if (number == kPieceText) piece.text = bytes;
    if (number == kPieceScore && bytes.size() == sizeof(float))
      std::memcpy(&piece.score, bytes.data(), bytes.size());
    if (number == kPieceType) piece.type = static_cast<Piece::Type>(integer);
  }
  return piece;
}

}  // namespace

std::string serialize(const Piece& piece) {
  using namespace protobuf;
  return bytes_field(kPieces, bytes_field(kPieceText, piece.text) +
                                  float_field(kPieceScore, piece.score) +
                                  integer_field(kPieceType, static_cast<int>(piece.type)));
}

std::string serialize(const SentencePieceParts& parts) {
  using namespace protobuf;
  std::string model;
  for (const Piece& piece : parts.pieces) model += serialize(piece);
  const bool has_bytes = std::ranges::count(parts.pieces, Piece::Type::byte, &Piece::type) > 0;
  return model +
         bytes_field(kTrainer, integer_field(kModelType, parts.is_unigram ? 1 : 2) +
                                   integer_field(kByteFallback, has_bytes ? 1 : 0)) +
         bytes_field(kNormalizer, bytes_field(kCharacterMap, parts.normalizer) +
                                      (parts.adds_space ? "" : integer_field(kAddsSpace, 0)));
}

SentencePieceParts parts_of(std::string_view model) {
  SentencePieceParts parts;
  for (const protobuf::Field& field : protobuf::fields_of(model)) {
    if (field.number == kPieces) parts.pieces.push_back(parse_piece(field.bytes));
    if (field.number != kTrainer && field.number != kNormalizer) continue;
    for (const auto& [number, integer, bytes] : protobuf::fields_of(field.bytes)) {
      if (field.number == kTrainer && number == kModelType) parts.is_unigram = integer == 1;
      if (field.number == kNormalizer && number == kCharacterMap) parts.normalizer = bytes;
      if (field.number == kNormalizer && number == kAddsSpace) parts.adds_space = integer != 0;
    }
  }
  return parts;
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
