#include "onmt/translate/scheduler.h"

#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>

#include <atomic>

#include "onmt/device/faults.h"
#include "onmt/device/memory_meter.h"
#include "onmt/device/one_thread.h"
#include "onmt/translate/decoder.h"

namespace onmt {
namespace {

using Group = std::vector<const Request*>;

// Longest first, and parted wherever lengths have halved, since a group's slots are all as large
// as its longest sentence needs.
std::vector<Group> group_by_length(std::span<const Request> requests) {
  const auto size = [](const Request* request) {
    constexpr std::size_t kAlike = 16;
    return request->source.size() + request->prefix.size() + kAlike;
  };
  Group sorted;
  for (const Request& request : requests) sorted.push_back(&request);
  std::ranges::stable_sort(sorted, std::greater(), size);

  std::vector<Group> groups;
  for (const Request* request : sorted) {
    if (groups.empty() || 2 * size(request) <= size(groups.back().front())) groups.emplace_back();
    groups.back().push_back(request);
  }
  return groups;
}

// Threads wait for each other after every operator, and one that has lost its core to another
// process holds them all up for milliseconds. A step of about a millisecond is not worth that.
bool is_step_small(const Ensemble& ensemble, const SlotLayout& layout) {
  constexpr std::int64_t kMostMultiplications = 64'000'000;
  constexpr std::int64_t kRowsForFree = 8;  // Reading the weights takes as long as this many.
  std::int64_t weights = 0;
  for (const Transformer* model : ensemble.models) weights += model->parameters().count(false);
  return ensemble.backend.device.is_cpu() &&
         weights * std::max(layout.slots * layout.beam, kRowsForFree) < kMostMultiplications;
}

class Scheduler {
 public:
  Scheduler(const Ensemble& ensemble, const SearchRules& rules, std::span<const Request> requests,
            const Schedule& schedule)
      : ensemble_(ensemble),
        rules_(rules),
        requests_(requests),
        schedule_(schedule),
        results_(requests.size()) {}

  std::vector<std::vector<Hypothesis>> run() && {
    for (Group& group : group_by_length(requests_)) run_within_memory(std::move(group));
    return std::move(results_);
  }

 private:
  std::size_t index_of(const Request* request) const { return request - requests_.data(); }

  SlotLayout slot_size(const Group& group) const {
    SlotLayout layout{.beam = rules_.options.beam_size};
    for (const Request* request : group) {
      const std::int64_t length = std::ssize(request->source);
      layout.source_length = std::max(layout.source_length, length);
      layout.steps =
          std::max(layout.steps, rules_.options.step_limit(length, std::ssize(request->prefix)));
    }
    return layout;
  }

  void run_within_memory(Group group) {
    // The cache may take two thirds of what is left; the rest is for the encoder and the logits.
    const MemoryMeter& meter = memory_meter(ensemble_.backend.device);
    const std::int64_t slot_bytes =
        slot_size(group).rows_per_slot() * ensemble_.cache_bytes_per_row();
    std::int64_t at_once =
        std::max<std::int64_t>((meter.limit() - meter.live()) / 3 * 2 / slot_bytes, 1);

    while (!group.empty()) {
      at_once = std::min(at_once, std::ssize(group));
      // A worker on each core never waits for another, as threads within a product do.
      const std::int64_t threads = ensemble_.backend.device.is_cpu() ? at::get_num_threads() : 1;
      const std::int64_t workers = at_once >= 4 * threads ? threads : 1;
      SlotLayout layout = slot_size(group);
      const BatchLimit& batch = schedule_.batch;
      const std::int64_t asked =
          batch.type == BatchType::sents ? batch.size : batch.size / layout.source_length;
      layout.slots = std::clamp<std::int64_t>(asked, 1, at_once / workers);
      try {
        run_on_workers(group, layout, workers);
      } catch (const c10::Error& error) {
        if (!is_out_of_memory(error)) throw;
        if (layout.slots * workers == 1)
          throw DoesNotFit(index_of(group[std::max<std::int64_t>(next_ - 1, 0)]));
        at_once = layout.slots * workers / 2;
      }
      std::erase_if(group,
                    [&](const Request* request) { return !results_[index_of(request)].empty(); });
    }
  }

  void run_on_workers(const Group& group, const SlotLayout& layout, std::int64_t workers) {
    next_ = 0;
    if (workers == 1) {
      std::optional<OneThread> alone;
      if (is_step_small(ensemble_, layout)) alone.emplace();
      work(group, layout, /*reports=*/true);
    } else {
      at::parallel_for(0, workers, 1, [&](std::int64_t worker, std::int64_t /*end*/) {
        work(group, layout, /*reports=*/worker == 0);
      });
    }
    report_progress();
  }

  void work(const Group& group, const SlotLayout& layout, bool reports) {
    const c10::InferenceMode inference;
    Decoder decoder(ensemble_, rules_, layout, schedule_.with_attention);
    while (true) {
      // Refill in company, so that the encoder's products stay efficient.
      if (const std::int64_t free = decoder.free_slots(); 4 * free >= layout.slots) {
        const std::int64_t first = next_.fetch_add(free);
        const std::int64_t count = std::min(free, std::ssize(group) - first);
        if (count > 0) decoder.admit(std::span(group).subspan(first, count));
      }
      if (decoder.free_slots() == layout.slots) return;
      for (Decoder::Finished& finished : decoder.step()) {
        results_[index_of(finished.request)] = std::move(finished.results);
        ++unreported_;
      }
      if (reports) report_progress();
    }
  }

  void report_progress() {
    if (schedule_.on_progress) schedule_.on_progress(unreported_.exchange(0));
  }

  const Ensemble& ensemble_;
  const SearchRules& rules_;
  std::span<const Request> requests_;
  const Schedule& schedule_;
  std::vector<std::vector<Hypothesis>> results_;
  std::atomic<std::int64_t> next_ = 0;  // The first of the group that no worker has taken.
  std::atomic<std::int64_t> unreported_ = 0;
};

}  // namespace

std::vector<std::vector<Hypothesis>> search_all(const Ensemble& ensemble, const SearchRules& rules,
                                                std::span<const Request> requests,
                                                const Schedule& schedule) {
  return Scheduler(ensemble, rules, requests, schedule).run();
}

}  // namespace onmt
