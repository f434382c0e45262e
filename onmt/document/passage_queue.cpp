#include "onmt/document/passage_queue.h"

#include "onmt/document/icu_message.h"

namespace onmt {

void PassageQueue::add(const PassageTask& task, OnEnd on_end) {
  const Passage& fragments = task.passage->fragments;
  if (TranslationMemory* memory = task.treatment->memory) {
    if (std::optional<Passage> whole = memory->recall(fragments, task.treatment->reading))
      return on_end({{*std::move(whole)}});
  }
  if (task.treatment->guards && IcuMessage::is_in(fragments) && add_branches(task, on_end)) return;
  enqueue(task, std::move(on_end));
}

bool PassageQueue::add_branches(const PassageTask& task, const OnEnd& on_end) {
  struct Branching {
    IcuMessage message;
    OnEnd on_end;
    std::size_t waiting = message.branches().size();
    std::vector<TranslatedPassage> translations = std::vector<TranslatedPassage>(waiting);
  };
  auto message = IcuMessage::parse(*task.passage, task.treatment->reading.languages);
  if (!message) return false;
  const auto all = std::make_shared<Branching>(Branching{*std::move(message), on_end});
  for (std::size_t index = 0; index < all->message.branches().size(); ++index) {
    enqueue({&all->message.branches()[index], task.treatment},
            [all, index](std::vector<TranslatedPassage> ranks) {
              all->translations[index] = std::move(ranks.front());
              if (--all->waiting == 0)
                all->on_end({all->message.joined(std::move(all->translations))});
            });
  }
  return true;
}

void PassageQueue::enqueue(const PassageTask& task, OnEnd on_end) {
  // Enough to fill batches, and few enough that their words and links take little memory.
  constexpr std::size_t kMostPassages = 4096;
  tasks_.push_back(task);
  ends_.push_back(std::move(on_end));
  bytes_ += text_bytes(task.passage->fragments);
  if (tasks_.size() == kMostPassages || bytes_ >= most_bytes_) flush();
}

void PassageQueue::flush() {
  translate_passages(tasks_, model_, [&](std::size_t task, std::vector<TranslatedPassage> ranks) {
    ends_[task](std::move(ranks));
  });
  tasks_.clear();
  ends_.clear();
  bytes_ = 0;
}

}  // namespace onmt
