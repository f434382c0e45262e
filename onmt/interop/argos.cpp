#include "onmt/interop/argos.h"

#include <fmt/ranges.h>
#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "onmt/base/mapped_file.h"
#include "onmt/formats/sentence_rules.h"
#include "onmt/formats/zip_writer.h"
#include "onmt/interop/export.h"
#include "onmt/options/yaml.h"
#include "onmt/text/sentencepiece_file.h"
#include "onmt/text/text_codec.h"

namespace onmt {
namespace {

// A folder beside a file, which lasts while that is being put together.
class StagingFolder {
 public:
  explicit StagingFolder(const std::string& beside) : path_(beside + ".parts-XXXXXX") {
    require_writable_folder(std::filesystem::absolute(beside).parent_path());
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), path_);
  }
  ~StagingFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Argos only runs SentencePiece. But CTranslate2 can put one token before the source and </s> after
// it, and Argos can force one token at the start of the target.
struct ArgosAffixes {
  std::string source_start;
  bool ends_source = false;
  std::string target_start;
};

ArgosAffixes argos_affixes(const TextModel& text, Tokens& obstacles) {
  // What the steps make of no text is what they put around any.
  const TextCodec codec(text);
  Example added;
  RandomStream unused(0);
  codec.pipeline().apply(added, unused);
  ArgosAffixes affixes{.ends_source = !added.src.empty() && added.src.back() == kEndToken};
  if (affixes.ends_source) added.src.pop_back();

  for (const Side side : kSides) {
    const Tokens suffix = split_words(text.steps.suffix[side]);
    const bool is_marker = side == Side::src && suffix == Tokens{std::string(kEndToken)};
    if (text.steps.has(TransformKind::suffix) && !suffix.empty() && !is_marker) {
      obstacles.push_back(fmt::format("{}_suffix", side_name(side)));
    } else if (added[side].size() > 1) {
      obstacles.push_back(fmt::format("more than one token before the {}: {}",
                                      side == Side::src ? "source" : "target", join(added[side])));
    }
  }
  affixes.source_start = join(added.src);
  affixes.target_start = join(added.tgt);
  return affixes;
}

// Argos leaves no marker out of a translation, nor reliably the token that it forced. But
// SentencePiece drops control pieces.
std::string with_control_pieces(const SubwordSpec& spec, const Tokens& tokens) {
  const Tokens listed = pieces_in(spec.model, spec.name);
  StringSet pieces(listed.begin(), listed.end());
  std::string model = spec.model;
  for (const std::string& token : tokens) {
    if (pieces.insert(token).second)
      model += serialize(Piece{.text = token, .type = Piece::Type::control});
  }
  return model;
}

bool has_byte_pieces(const SubwordSpec& spec) {
  return std::ranges::count(pieces_in(spec.model, spec.name), "<0x00>") > 0;
}

// These go into the name of a folder on the user's machine.
void require_plain_name(const std::string& key, const std::string& value) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (value.empty()) throw InputError("an Argos package needs -" + key);
  if (std::ranges::all_of(value, is_plain)) return;
  throw InputError(
      fmt::format("{}: '{}' may have only letters, digits, '-', '_' and '.'", key, excerpt(value)));
}

// Argos knows languages by their shortest codes: de for NLLB's deu_Latn.
icu::Locale argos_locale(const std::string& language) {
  const icu::Locale given(language.c_str());
  const bool has_script = *given.getScript() != '\0';
  return has_script ? icu::Locale(given.getLanguage()) : given;
}

}  // namespace

void export_argos(const SavedModel& saved, const ArgosPackage& package, const std::string& path,
                  Quantization quantization) {
  const TextModel& text = saved.text;
  Tokens obstacles = beyond_sentencepiece(text);
  const ArgosAffixes affixes = argos_affixes(text, obstacles);
  const SubwordSpec& subwords = text.subwords.src;
  if (text.is_pretrained() && !subwords.is_sentencepiece())
    obstacles.emplace_back("byte-level BPE");
  if (!subwords.whole_words.empty()) obstacles.emplace_back("words added to its tokeniser");
  // The source's model also joins the target's pieces.
  if (obstacles.empty() && has_byte_pieces(text.subwords.tgt) && !has_byte_pieces(subwords))
    obstacles.emplace_back("byte fallback in the target alone");
  if (!obstacles.empty()) {
    throw InputError({saved.path}, fmt::format("Argos Translate cannot run a model with {}",
                                               fmt::join(obstacles, ", ")));
  }

  require_plain_name("package_version", package.version);
  nlohmann::json metadata = {{"package_version", package.version}, {"argos_version", "1.9.0"}};
  if (!affixes.target_start.empty()) metadata["target_prefix"] = affixes.target_start;
  Sided<std::string> codes;
  for (const Side side : kSides) {
    require_plain_name(fmt::format("{}_lang", side_name(side)), package.languages[side]);
    const icu::Locale locale = argos_locale(package.languages[side]);
    icu::UnicodeString name;
    std::string spelt;
    const std::string end = side == Side::src ? "from" : "to";
    metadata[end + "_code"] = codes[side] = locale.getName();
    metadata[end + "_name"] =
        locale.getDisplayName(icu::Locale::getEnglish(), name).toUTF8String(spelt);
  }
  const std::string sentence_model = package.sentence_model.empty()
                                         ? sentence_rules_model()
                                         : std::string(MappedFile(package.sentence_model).bytes());

  const StagingFolder staged(path);
  write_ctranslate2_model(saved, staged.path(), quantization,
                          {affixes.source_start, affixes.ends_source});

  std::string version = package.version;
  replace_all(version, ".", "_");
  const std::string root = fmt::format("translate-{}_{}-{}/", codes.src, codes.tgt, version);
  Tokens silent = silent_tokens(text);
  if (!affixes.target_start.empty()) silent.push_back(affixes.target_start);
  ZipWriter zip(path);
  zip.add(root + "metadata.json", json_text(metadata));
  zip.add(root + "README.md", package.readme);
  zip.add(root + "sentencepiece.model", with_control_pieces(subwords, silent));
  zip.add(root + "minisbd/sentences.onnx", sentence_model);
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(staged.path()),
                                              {});
  for (const std::filesystem::path& name : files) {
    const MappedFile file(name);
    zip.start(root + "model/" + name.filename().string(), file.bytes().size());
    file.stream(file.bytes(), [&](std::string_view piece) { zip.append(piece); });
  }
  zip.commit();
}

}  // namespace onmt
