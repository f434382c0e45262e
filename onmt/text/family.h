#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "onmt/text/sides.h"
#include "onmt/text/text_unit.h"

namespace onmt {

// All that sets one family of pretrained models apart from the others. To add one, write its row in
// family.cpp; the model itself sees only options.
struct Family {
  // Where the languages are named.
  enum class Tags {
    none,
    target_in_source,  // The source may start with the target's tag, which is an ordinary token.
    on_each_side,      // Each side starts with its own, and both are needed.
    in_prompt,         // Text before the source names the task, or is the target's tag.
  };

  // Whose names a folder's settings and tensors have.
  enum class Layout { bart, t5 };

  // How a Hugging Face folder holds it.
  struct Folder {
    std::vector<std::string_view> model_types;
    Layout layout = Layout::bart;
    std::string_view telltale;  // If set, a file that the folder must have to be of this family.
    std::vector<std::string_view> tokenizer_classes;
    bool ids_follow_fairseq = false;  // If no file lists them: four markers, and then the pieces.
    Sided<const char*> subword_files{};
    std::string_view (*unlisted_languages)(std::string_view variant) =
        nullptr;                  // Tags that no file has.
    std::string_view activation;  // These two are defaults, for a config.json that is silent.
    bool scales_embeddings = false;
    std::vector<std::pair<const char*, const char*>> model_options;  // What the model_type implies.
  };

  std::string_view name;  // In our checkpoints.

  Tags tags = Tags::none;
  std::string_view tag_open = {};
  std::string_view tag_close = {};
  bool (*is_language)(std::string_view code) = nullptr;  // If the brackets alone do not tell.

  bool starts_with_marker = false;  // Each side starts with <s>.
  bool is_byte_level = false;       // Byte-level BPE; otherwise SentencePiece.
  bool keeps_last_space = false;
  bool overflows_fp16 = false;  // It was trained in bf16, and its activations grow past 65,504.
  TextUnit unit = TextUnit::sentence;
  Folder folder;
};

// Of those with one model_type, the first whose telltale is there applies.
std::span<const Family> families();

// Throws InputError if there is none.
const Family& family_named(std::string_view name);

}  // namespace onmt
