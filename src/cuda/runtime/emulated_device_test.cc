// The other tests can find a missing wait only if the emulated card really puts its work off.
#include "cuda/runtime/emulated_cards.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

class EmulatedStreams : public testing::Test {
 protected:
  const Stream writer_{Card::find(0)};
  const Stream reader_{Card::find(0)};
  const Array<uint8_t> byte_{1};
};

TEST_F(EmulatedStreams, DoOnlyTheWorkThatIsWaitedFor) {
  writer_.fill_bytes(byte_.data(), 1, 1);
  const Event first(writer_);
  writer_.fill_bytes(byte_.data(), 2, 1);
  EXPECT_FALSE(first.has_passed());
  first.wait();
  EXPECT_TRUE(first.has_passed());
  EXPECT_EQ(reader_.fetch(byte_.data()), 1);
  EXPECT_FALSE(EmulatedCards::are_idle());
  writer_.wait();
  EXPECT_EQ(reader_.fetch(byte_.data()), 2);
  EXPECT_TRUE(EmulatedCards::are_idle());
}

TEST_F(EmulatedStreams, ReadPinnedMemoryLateAndOtherHostMemoryAtOnce) {
  const auto copied_from = [&](uint8_t* from) {
    *from = 1;
    writer_.copy(byte_.data(), from, 1);
    *from = 2;
    return writer_.fetch(byte_.data());
  };
  uint8_t plain = 0;
  EXPECT_EQ(copied_from(&plain), 1);
  EXPECT_EQ(copied_from(static_cast<uint8_t*>(allocate_pinned(1).get())), 2);
}

}  // namespace
}  // namespace cuzk::gpu
