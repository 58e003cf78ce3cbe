#include "cuzk-bench/commands.h"

#include "support/serving_fixture.h"

namespace cuzk {
namespace {

using DefaultAddress = Serving;

TEST_F(DefaultAddress, IsTheOtherSocketOnlyIfNothingAnswersAtTheUsualOne) {
  const Address absent{.socket = folder_ / "absent.sock"};
  const Address other{.socket = folder_ / "other.sock"};
  EXPECT_EQ(choose_address(absent, other).text(), absent.text());
  const auto listening = Sockets::bind(other);
  // On a loaded machine, the default deadline could pass before the connection is refused.
  EXPECT_EQ(choose_address(absent, other, std::chrono::minutes(1)).text(), other.text());
  EXPECT_EQ(choose_address(address_, other).text(), address_.text());
}

}  // namespace
}  // namespace cuzk
