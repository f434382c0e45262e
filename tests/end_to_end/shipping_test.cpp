#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <sstream>

#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

using Shipping = Programs;

TEST_F(Shipping, AveragingGivesTheMeanAndNoTrainingState) {
  train("-save_checkpoint_steps 3 -warmup_steps 4");
  succeed("onmt_average_models -models run/m_step_* -output mean");
  const Tensors first = tensors(at_step(3));
  const Tensors second = tensors(at_step(6));
  for (const auto& [name, bytes] : tensors("mean")) {
    if (name.starts_with("text/")) continue;
    ASSERT_THAT(name, StartsWith("model/"));
    const auto [mean, a, b] =
        std::array{floats(bytes), floats(first.at(name)), floats(second.at(name))};
    for (std::size_t index = 0; index < a.size(); ++index)
      ASSERT_NEAR(mean.at(index), (a[index] + b[index]) / 2, 1e-6);
  }
  const std::string command = "onmt_average_models -models plain.pt ";
  EXPECT_THAT(run(command + "rotary.pt -output mean"),
              Refuses({"rotary.pt: its max_relative_positions is -1"}));
  EXPECT_THAT(run(command + "fp16.pt -output fp16.pt"), Refuses({"also an input"}));
}

TEST_F(Shipping, AReleasedModelStandsAlone) {
  const Lines names{"small.pt", "small.safetensors"};
  for (const std::string& name : names)
    succeed(fmt::format("onmt_release_model -m adam.pt -f pytorch -q float16 -o {}{}", name,
                        kSubwords));
  std::filesystem::remove(folder_ / "spm.model");
  EXPECT_THAT(tensors(names[1]), Each(::testing::Key(Not(StartsWith("adam")))));
  for (const std::string& name : names)
    EXPECT_THAT(scores(name), AreNear(numbers(lines("adam.scores")), 0.05));
}

TEST_F(Shipping, NoInputIsOverwritten) {
  train();
  EXPECT_THAT(run("onmt_release_model -m plain.pt -o spm.model" + kSubwords),
              Refuses({"also an input"}));
  EXPECT_THAT(run("onmt_release_model -m plain.pt -o probe.en -f ctranslate2"),
              Refuses({"probe.en: cannot make this folder"}));
  EXPECT_THAT(run("onmt_report run/m -output run/m.metrics.jsonl"), Refuses({"also an input"}));
  EXPECT_THAT(run("onmt_train -config run.yaml -resume -log_file " + at_step(6)),
              Refuses({"cannot be the log_file"}));
}

TEST_F(Shipping, WhatCTranslate2WouldComputeDifferentlyIsRefused) {
  for (const std::string model : {"alibi.pt", "t5_buckets.pt", "grouped_kv.pt"}) {
    EXPECT_THAT(run("onmt_release_model -format ctranslate2 -output ct2 -model " + model),
                Refuses({model + ": CTranslate2 cannot run"}));
  }
  EXPECT_FALSE(exists("ct2"));
}

// Reads a model.bin into what tests/fixtures/ctranslate2/make.py lists.
class ModelBin {
 public:
  explicit ModelBin(const std::string& bytes) : stream_(bytes) {
    read<std::uint32_t>();
    read_string();
    read<std::uint32_t>();
    for (auto count = read<std::uint32_t>(); count > 0; --count) read_variable();
    for (auto count = read<std::uint32_t>(); count > 0; --count) {
      const std::string alias = read_string();
      sums[alias + " " + read_string()] = 0;
    }
    std::erase_if(
        sums, [](const auto& entry) { return entry.first.find("layer_1") != std::string::npos; });
  }

  std::map<std::string, double> sums;

 private:
  template <class Value>
  Value read() {
    Value value{};
    stream_.read(reinterpret_cast<char*>(&value), sizeof(value));
    return value;
  }

  std::string read_string() {
    std::string text(read<std::uint16_t>(), '\0');
    stream_.read(text.data(), std::ssize(text));
    text.pop_back();
    return text;
  }

  double read_number(int type) {
    if (type == 0) return read<float>();
    if (type == 1) return read<std::int8_t>();
    if (type == 2) return read<std::int16_t>();
    if (type == 3) return read<std::int32_t>();
    const int half = read<std::uint16_t>();
    const int exponent = half >> 10 & 31;
    const double size =
        std::ldexp(half % 1024 + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    return half >> 15 == 0 ? size : -size;
  }

  void read_variable() {
    const std::string name = read_string();
    std::vector<std::uint32_t> shape(read<std::uint8_t>());
    for (std::uint32_t& size : shape) size = read<std::uint32_t>();
    const int type = read<std::uint8_t>();
    const std::streamoff size = read<std::uint32_t>();
    const std::streampos end = stream_.tellg() + size;
    double& sum = sums[fmt::format("{} {}:{}", name, type, fmt::join(shape, "x"))];
    for (int index = 0; index < 1000 && stream_.tellg() < end; ++index)
      sum += read_number(type) * (index % 7 + 1);
    stream_.seekg(end);
  }

  std::istringstream stream_;
};

TEST_F(Shipping, ExportsEqualThoseThatCTranslate2RanCorrectly) {
  const std::string fixtures = source_path("tests/fixtures/ctranslate2/");
  const auto expect_variables = [&](const std::string& name) {
    const ModelBin exported(bytes(name + "/model.bin"));
    const Lines expected = file_lines(fixtures + name + ".variables");
    EXPECT_THAT(exported.sums, SizeIs(expected.size()));
    for (const std::string& variable : expected) {
      const std::size_t space = variable.rfind(' ');
      EXPECT_THAT(exported.sums,
                  ::testing::Contains(::testing::Pair(
                      variable.substr(0, space),
                      ::testing::DoubleNear(std::stod(variable.substr(space)), 0.01))));
    }
  };
  for (const std::string& line : file_lines(fixtures + "exports.txt")) {
    SCOPED_TRACE(line);
    std::string name;
    std::string model;
    std::string quantization;
    std::string changes;
    std::istringstream words(line);
    if (std::getline(words >> name >> model >> quantization, changes)) {
      succeed(
          fmt::format("onmt_train -config resume.yaml -override_opts -learning_rate 0 -seed 1 "
                      "-save_model {} -train_from {} {}",
                      name, model, changes));
      model = at_step(305, name);
    }
    succeed(fmt::format("onmt_release_model -m {} -o {} -f ctranslate2 -q {} {}", model, name,
                        quantization, kSubwords));
    EXPECT_TRUE(bytes(name + "/source.spm") == bytes("spm.model"));

    expect_variables(name);
  }
  for (const std::string name : {"t5", "madlad"}) {
    succeed(fmt::format("onmt_release_model -m {} -o {} -f ctranslate2",
                        source_path("tests/fixtures/huggingface/" + name), name));
    expect_variables(name);
  }
}

}  // namespace
}  // namespace onmt::testing
