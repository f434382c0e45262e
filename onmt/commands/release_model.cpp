#include <ATen/ATen.h>

#include "onmt/base/log.h"
#include "onmt/base/phase.h"
#include "onmt/checkpoint/checkpoint.h"
#include "onmt/checkpoint/trained_tags.h"
#include "onmt/commands/config.h"
#include "onmt/interop/ctranslate2.h"
#include "onmt/interop/open_model.h"

namespace onmt {
namespace {

enum class Format { onmt, pytorch, ctranslate2 };

void write_weights_only(SavedModel& saved, const std::string& output, Quantization quantization) {
  if (quantization == Quantization::int8 || quantization == Quantization::int8_float16) {
    throw InputError(
        "our own format is quantised as it is loaded, by -precision int8; --quantization int8 is "
        "for --format ctranslate2");
  }
  saved.options.erase("data");  // Paths on the trainer's machine are nobody else's business.
  const Transformer model(saved.spec());
  CheckpointContents contents{.options = saved.merged_options(), .text = saved.text};
  const at::ScalarType dtype = quantization == Quantization::none      ? at::kFloat
                               : quantization == Quantization::float16 ? at::kHalf
                                                                       : at::kBFloat16;
  for (const Parameter& parameter : model.parameters().all()) {
    // Adapters are merged before anything is rounded.
    const auto read = [&](const RowRange& rows) {
      const Tensor merged = at::empty(rows.values.sizes());
      saved.reader(slot::kWeights)(parameter, {merged, rows.first});
      rows.values.copy_(merged);
    };
    contents.tensors.push_back(
        {slot::name(slot::kWeights, parameter.name), parameter.shape, read, dtype});
  }
  write_checkpoint(output, contents);
}

}  // namespace

void release_model_command(Arguments arguments) {
  std::string path;
  std::string output;
  Format format = Format::onmt;
  Quantization quantization = Quantization::none;
  TransformOptions transform;
  OptionSet options;
  options("model", path, "A checkpoint, ours or OpenNMT-py's, or a Hugging Face folder.");
  options("output", output, "The file to write, or for CTranslate2 the folder.");
  options("format", format,
          one_of<Format>({{"onmt", Format::onmt},
                          {"pytorch", Format::pytorch},
                          {"ctranslate2", Format::ctranslate2}}),
          "pytorch, as in OpenNMT-py's scripts, also writes our format.");
  options("quantization", quantization,
          one_of<Quantization>({{"float32", Quantization::none},
                                {"float16", Quantization::float16},
                                {"bfloat16", Quantization::bfloat16},
                                {"int8", Quantization::int8},
                                {"int8_float16", Quantization::int8_float16}}),
          "How the weights are stored.");
  transform.describe(options);
  if (!read_flags("onmt_release_model",
                  "Writes a model without its training state, for us or for CTranslate2.", options,
                  arguments, {"model", "output"})) {
    return;
  }

  const Phase phase("Converting " + path);
  SavedModel saved = open_model(path);
  TextModel text = saved.text;
  text.update(transform);
  require_known_tags(saved, text.steps);
  saved.text = std::move(text);
  require_distinct(output, inputs_of(transform, {saved.path}));
  if (format == Format::ctranslate2) {
    export_ctranslate2(saved, output, quantization);
  } else {
    write_weights_only(saved, output, quantization);
  }
  if (format == Format::pytorch)
    log::info("The result is in our own format, which OpenNMT-py does not read");
  log::info("Wrote {}", output);
}

}  // namespace onmt
