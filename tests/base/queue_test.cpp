#include "onmt/base/queue.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>

namespace onmt {
namespace {

TEST(Queue, ItemsArriveInOrderAndThenTheError) {
  Queue<int> queue(2);
  const std::jthread producer([&] {
    for (int i = 0; i < 100; ++i) queue.push(i);
    queue.close(std::make_exception_ptr(std::runtime_error("failed")));
  });
  for (int i = 0; i < 100; ++i) EXPECT_EQ(queue.pop(), i);
  EXPECT_THROW(queue.pop(), std::runtime_error);
}

TEST(Queue, ClosingFreesAProducerThatNeverRanAhead) {
  Queue<int> queue(3);
  int pushed = 0;
  std::jthread producer([&] {
    while (queue.push(pushed)) ++pushed;
  });
  EXPECT_EQ(queue.pop(), 0);
  queue.close();
  producer.join();
  EXPECT_LE(pushed, 4);
  for (int i = 1; i < pushed; ++i) EXPECT_EQ(queue.pop(), i);
  EXPECT_EQ(queue.pop(), std::nullopt);
}

}  // namespace
}  // namespace onmt
