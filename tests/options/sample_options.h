#pragma once

#include <yaml-cpp/yaml.h>

#include "onmt/options/mapping.h"
#include "onmt/options/option_set.h"

// Small stand-ins for the programs' options, with one field of every kind.
namespace onmt::testing {

struct SampleCorpus {
  std::string name;
  std::string path_src;
  int weight = 1;

  void describe(OptionSet& option) {
    option("path_src", path_src, "Source text.");
    option("weight", weight, at_least(1), "Share in the mix.");
  }
};

struct SampleTraining {
  enum class Optim { sgd, adam };

  std::vector<SampleCorpus> corpora;
  std::string save_model = "model";
  std::string train_from;
  std::string model_dtype = "fp32";
  int layers = -1;
  int enc_layers = 2;
  int dec_layers = 2;
  int hidden_size = -1;
  int enc_hid_size = 500;
  int dec_hid_size = 500;
  int word_vec_size = -1;
  int src_word_vec_size = 500;
  int tgt_word_vec_size = 500;
  int heads = 8;
  int max_relative_positions = 0;
  bool position_encoding = false;
  bool add_qkvbias = false;
  bool add_ffnbias = false;
  bool override_opts = false;
  std::vector<double> dropout = {0.3};
  std::vector<double> attention_dropout = {0.1};
  std::vector<int> gpu_ranks;
  std::vector<std::string> transforms;
  Optim optim = Optim::sgd;
  double learning_rate = 1;
  std::int64_t batch_size = 64;
  int warmup_steps = 4000;
  int seed = -1;
  int report_every = 50;
  std::optional<ByteSize> memory_limit;

  void describe(OptionSet& option) {
    option.section("Data");
    option.custom(
        "data", [this](auto&&... arguments) { read_corpora(arguments...); },
        [this] { return write_corpora(); }, "The corpora.");
    option("transforms", transforms, "Applied in order.");
    option.section("Model");
    option("layers", layers, "Layers on both sides.");
    option("enc_layers", enc_layers, at_least(1), "Encoder layers.");
    option("dec_layers", dec_layers, at_least(1), "Decoder layers.");
    option("hidden_size", hidden_size, "Width on both sides.");
    option("enc_hid_size", enc_hid_size, "Encoder width.");
    option("dec_hid_size", dec_hid_size, "Decoder width.");
    option("word_vec_size", word_vec_size, "Embedding width on both sides.");
    option("src_word_vec_size", src_word_vec_size, "Source embedding width.");
    option("tgt_word_vec_size", tgt_word_vec_size, "Target embedding width.");
    option("heads", heads, at_least(1), "Attention heads.");
    option("max_relative_positions", max_relative_positions, "Relative positions.");
    option("position_encoding", position_encoding, "Add sinusoids.");
    option("add_qkvbias", add_qkvbias, "Biases in attention.");
    option("add_ffnbias", add_ffnbias, "Biases in the feed-forward.");
    option("dropout", dropout, within(0, 1), "Dropout rates.");
    option("attention_dropout", attention_dropout, within(0, 1), "Attention dropout rates.");
    option.section("Training");
    option("save_model", save_model, "Prefix of <save_model>_step_N | its log.");
    option("train_from", train_from, "A checkpoint to start from.");
    option("override_opts", override_opts, "Prefer these options to the checkpoint's.");
    option("model_dtype", model_dtype, "Training precision.");
    option("gpu_ranks", gpu_ranks, "GPUs to use.");
    option("optim", optim,
           one_of<Optim>({{"sgd", Optim::sgd}, {"adam", Optim::adam}, {"fusedadam", Optim::adam}}),
           "The optimiser.");
    option("learning_rate", learning_rate, above(0), "Scale of the schedule.");
    option("batch_size", batch_size, at_least(1), "Size of a batch.");
    option("warmup_steps", warmup_steps, "Updates of warm-up.");
    option("seed", seed, "Seed.");
    option("report_every", report_every, "Updates between log lines.").incidental();
    option("memory_limit", memory_limit, "Cap on tensor memory.").incidental();
  }

  void read_corpora(const YAML::Node& node, const Location& at, Problems& problems) {
    corpora.clear();
    for (const Entry& entry : entries_of(node, at, problems)) {
      OptionSet options;
      corpora.emplace_back(SampleCorpus{entry.key}).describe(options);
      options.read(entry.value, entry.at, problems);
    }
  }

  YAML::Node write_corpora() {
    YAML::Node node(YAML::NodeType::Map);
    for (SampleCorpus& corpus : corpora) {
      OptionSet options;
      corpus.describe(options);
      node[corpus.name] = options.to_node();
    }
    return node;
  }
};

struct SampleTranslation {
  std::vector<std::string> model;
  std::string src;
  std::string output = "pred.txt";
  std::string precision = "fp32";
  std::string tgt_prefix;
  bool tgt_file_prefix = false;
  int batch_size = 30;
  int beam_size = 5;
  int max_length = 250;

  void describe(OptionSet& option) {
    option("model", model, "Checkpoints.");
    option("src", src, "Text to translate.");
    option("output", output, "Where translations go.");
    option("precision", precision, "Arithmetic.");
    option("tgt_prefix", tgt_prefix, "Tag on the target.");
    option("tgt_file_prefix", tgt_file_prefix, "Force the start of the output.");
    option("batch_size", batch_size, "Size of a batch.").incidental();
    option("beam_size", beam_size, at_least(1), "Hypotheses kept.");
    option("max_length", max_length, "Longest output.");
  }
};

// Fields together with the set that is bound to them.
template <class Fields>
struct Declared : Fields {
  Declared() { this->describe(options); }
  Declared(const Declared&) = delete;
  Declared& operator=(const Declared&) = delete;

  OptionSet options;
};

}  // namespace onmt::testing
