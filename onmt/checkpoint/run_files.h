#pragma once

#include <optional>

#include "onmt/checkpoint/saved_model.h"
#include "onmt/formats/opennmt_writer.h"

namespace onmt {

// The files of one training run, which all start with its save_model.
class RunFiles {
 public:
  explicit RunFiles(std::string prefix) : prefix_(std::move(prefix)) {}

  const std::string& prefix() const { return prefix_; }
  std::string folder() const;
  std::string checkpoint(std::int64_t step) const;
  std::string twin(std::int64_t step) const;  // The same model for OpenNMT-py.
  std::string metrics() const { return prefix_ + ".metrics.jsonl"; }
  std::string lock() const { return prefix_ + ".lock"; }

  // Of the checkpoints that exist, in rising order.
  std::vector<std::int64_t> steps() const;
  bool owns(const std::string& path) const;

  // Warns of each damaged checkpoint that it passes over. Throws InputError if all are damaged.
  std::optional<SavedModel> newest_whole() const;

  // The checkpoint that validated best, or else the newest.
  SavedModel best() const;

  // Keeps the newest `keep` checkpoints up to `newest`, and those at the steps `spared`. Here and
  // below, a twin goes where its checkpoint goes.
  void prune(std::int64_t newest, int keep, const std::vector<std::int64_t>& spared) const;

  void remove(std::int64_t step) const;

  // Moves the checkpoints after step `kept` to a new folder beside them, with a copy of the
  // metrics, and returns its name.
  std::string move_aside(std::int64_t kept) const;

  // Throws InputError unless the disk takes one checkpoint, and warns unless it takes `count`.
  void require_space(std::int64_t checkpoint_bytes, std::int64_t count) const;

  // Whether the step's .pt was written from its checkpoint, and has not been replaced since.
  bool has_twin(std::int64_t step) const { return are_twins(twin(step), checkpoint(step)); }

 private:
  std::string prefix_;
};

// Throws InputError if the file is one of a run's checkpoints.
void require_no_checkpoint(const std::string& output);

}  // namespace onmt
