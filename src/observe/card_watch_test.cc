#include "observe/card_watch.h"

#include "observe/metrics.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(CardWatch, ReadsEachDevicesCardAndLeavesOutWhatItDoesNotGive) {
  CardWatch watch;
  const auto program = std::filesystem::read_symlink("/proc/self/exe");
  watch.start({"GPU-gone", "GPU-hot", "GPU-old"}, program.parent_path() / "libfake_nvml.so");
  while (watch.readings().size() < 2) std::this_thread::yield();
  const std::map<size_t, CardReading> readings = watch.readings();
  const CardReading& hot = readings.at(1);
  EXPECT_EQ(hot.load, 0.75);
  EXPECT_EQ(hot.memory_used_bytes, 5 * 0x1p30);
  EXPECT_EQ(hot.celsius, 91);
  EXPECT_EQ(hot.watts, 312.5);
  EXPECT_EQ(hot.clock_hertz, std::nullopt);  // The library lacks that function.
  EXPECT_EQ(hot.other_programs, 2);
  EXPECT_THAT(hot.throttled.value(), ElementsAre(false, true, false));
  EXPECT_EQ(readings.at(2).celsius, 40);
  EXPECT_EQ(readings.at(2).load, std::nullopt);

  const std::string metrics = Metrics().text({.cards = readings});
  EXPECT_THAT(metrics,
              testing::HasSubstr("cuzk_gpu_throttled{device=\"1\",reason=\"temperature\"} 1\n"));
  EXPECT_THAT(metrics, testing::HasSubstr("cuzk_gpu_memory_used_bytes{device=\"1\"} 5368709120\n"));
  EXPECT_THAT(metrics, testing::Not(testing::HasSubstr("cuzk_gpu_load_ratio{device=\"2\"}")));

  EXPECT_THAT(
      watch.conditions_during(std::chrono::minutes(1), {1, 2}),
      ElementsAre(Pair("card_power_limit", "350 W"), Pair("card_throttled_by", "temperature"),
                  Pair("other_program_on_card", "yes")));
  EXPECT_THAT(watch.conditions_during(std::chrono::minutes(1), {0, 2}), testing::IsEmpty());
}

TEST(CardWatch, SaysSoWithoutTheLibrary) {
  testing::internal::CaptureStdout();
  CardWatch().start({"GPU-hot"}, "libcuzk-absent.so");
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              testing::HasSubstr("not watched: libcuzk-absent.so cannot be loaded"));
}

}  // namespace
}  // namespace cuzk
