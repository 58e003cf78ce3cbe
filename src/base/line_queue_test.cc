#include "base/line_queue.h"

#include <fcntl.h>
#include <unistd.h>

#include <future>

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(LineQueue, AFullPipeLosesWholeLinesAndCountsThem) {
  for (const int flags : {0, O_NONBLOCK}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    fcntl(ends[1], F_SETFL, flags);
    constexpr size_t kLines = 10000;
    LineQueue queue(ends[1], 10000);
    for (size_t i = 0; i < kLines; ++i) queue.push(concat(i, std::string(100, ' '), '\n'));
    EXPECT_GT(queue.dropped(), 0);

    auto reader = std::async(std::launch::async, [&] {
      std::string text;
      std::array<char, 4096> piece{};
      for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;) {
        text.append(piece.data(), count);
      }
      return text;
    });
    EXPECT_TRUE(queue.flush(std::chrono::minutes(1)));
    close(ends[1]);
    std::istringstream text(reader.get());
    close(ends[0]);
    std::vector<size_t> numbers;
    for (std::string line; std::getline(text, line);) {
      numbers.push_back(std::stoul(line));
      EXPECT_EQ(line, concat(numbers.back(), std::string(100, ' ')));
    }
    EXPECT_TRUE(std::ranges::is_sorted(numbers));
    EXPECT_EQ(numbers.size() + queue.dropped(), kLines);
  }
}

TEST(LineQueue, LinesThatTheDescriptorRefusesAreCounted) {
  LineQueue queue(-1, 100);
  queue.push("one\ntwo\n");
  EXPECT_TRUE(queue.flush(std::chrono::minutes(1)));
  EXPECT_EQ(queue.dropped(), 2);
}

}  // namespace
}  // namespace cuzk
