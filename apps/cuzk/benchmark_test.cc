#include "cuzk/benchmark.h"

#include "support/fake_backend.h"
#include "support/testing.h"

namespace cuzk {
namespace {

class ProfiledCard : public FakeBackend {
 public:
  using FakeBackend::FakeBackend;

  void tune() override { profile_ = "measured"; }
  DeviceReport report() const override { return {.profile = profile_}; }

 private:
  std::string profile_ = "the maker's figures";
};

TEST(BenchmarkDevices, AreListedWithTheirMeasuredProfileIfTheyHaveOne) {
  using testing::Pair;
  const FakeBehaviour behaviour;
  Backends devices;
  devices.all.push_back(std::make_unique<FakeBackend>(behaviour, 0));
  devices.all.push_back(std::make_unique<ProfiledCard>(behaviour, 1));
  EXPECT_THAT(
      measure_devices(devices),
      testing::ElementsAre(Pair("device 0", testing::HasSubstr(" free of ")),
                           Pair("device 1", "fake"), Pair("profile of device 1", "measured")));
}

}  // namespace
}  // namespace cuzk
