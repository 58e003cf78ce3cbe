// Times our MSM and NTT beside sppark's, checks that the results are equal, and says what share of
// the card's measured rate of field products each reaches. It needs no key file.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "card_data.h"
#include "cuda/msm/msm.h"
#include "cuda/ntt/ntt.h"
#include "math/blst_group.h"
#include "sppark_peer.h"

namespace cuzk::gpu {
namespace {

struct Options {
  std::vector<uint32_t> sizes = {16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27};
  std::vector<std::string> parts = {"ntt", "g1", "g2"};
  uint32_t repeats = 3;
  bool sweep = false;
};

class Benchmark {
 public:
  explicit Benchmark(const Options& options)
      : options_(options),
        card_(Card::find(0)),
        stream_(card_),
        largest_(size_t{1} << std::ranges::max(options.sizes)),
        scalars_(make_scalars(stream_, largest_)) {}

  // False if any results differed.
  bool run() {
    std::printf("%s; median of %u after a warm-up\n", card_.name.c_str(), options_.repeats);
    measure_ceilings();
    for (const std::string& part : options_.parts) {
      if (part == "ntt") transforms();
      if (part == "g1") sums<Fp>(fp_rate_);
      if (part == "g2") sums<Fp2>(fp2_rate_);
    }
    return all_equal_;
  }

 private:
  double median_ms(const std::function<void()>& work) const {
    work();
    std::vector<double> times;
    for (Stopwatch clock; times.size() < options_.repeats;) {
      work();
      times.push_back(clock.lap().count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  const char* verdict(bool equal) {
    all_equal_ = all_equal_ && equal;
    return equal ? "equal" : "DIFFERENT";
  }

  void measure_ceilings() {
    constexpr uint32_t kProducts = 512;
    const uint32_t threads = card_.multiprocessors * 128 * 48;
    const Array<G1Affine> points = make_points<Fp>(stream_, threads);
    const Array<Fr> scalars = make_scalars(stream_, threads);
    Fp* fps = &points.data()->x;
    const auto rate = [&](const auto& work) { return threads / median_ms(work) * kProducts; };
    fp_rate_ = rate([&] { multiply_many(stream_, fps, threads, kProducts); });
    fr_rate_ = rate([&] { multiply_many(stream_, scalars.data(), threads, kProducts); });
    fp2_rate_ =
        rate([&] { multiply_many(stream_, reinterpret_cast<Fp2*>(fps), threads, kProducts); });
    std::printf("G products/s: Fp %.1f (sppark %.1f), Fr %.1f (sppark %.1f), Fp2 %.1f\n",
                fp_rate_ / 1e6, rate([&] { peer::multiply_fp(fps, threads, kProducts); }) / 1e6,
                fr_rate_ / 1e6,
                rate([&] { peer::multiply_fr(scalars.data(), threads, kProducts); }) / 1e6,
                fp2_rate_ / 1e6);
  }

  // The ceiling counts n/2 log n products.
  void transforms() {
    const Ntt ntt(stream_);
    const Array<Fr> ours(largest_);
    const Array<Fr> theirs(largest_);
    std::printf("\nNTT     ours ms  inverse  sppark ms  ratio  ceiling\n");
    for (const uint32_t log_n : options_.sizes) {
      const size_t n = size_t{1} << log_n;
      stream_.copy(ours.data(), scalars_.data(), n);
      stream_.copy(theirs.data(), scalars_.data(), n);
      const double forward = median_ms([&] { ntt.forward(ours.data(), log_n), stream_.wait(); });
      const double peer = median_ms([&] { peer::ntt(theirs.data(), log_n); });
      const bool equal = are_equal(stream_, ours.data(), theirs.data(), n);
      const double inverse = median_ms([&] { ntt.inverse(ours.data(), log_n), stream_.wait(); });
      std::printf("2^%u %10.3f %8.3f %10.3f %6.2f %7.0f%%  %s\n", log_n, forward, inverse, peer,
                  peer / forward, 100 * static_cast<double>(n / 2 * log_n) / fr_rate_ / forward,
                  verdict(equal));
    }
  }

  template <class F>
  std::pair<Point<F>, double> timed_sum(const Affine<F>* points, size_t n, const MsmPlan& plan) {
    const Array<uint8_t> arena(Msm<F>::bytes_of(stream_, plan));
    Point<F> sum;
    const double ms = median_ms([&] {
      Workspace workspace(arena);
      Msm<F> msm(stream_, workspace, plan);
      msm.start();
      msm.add({points, {0, n}}, {scalars_.data()});
      sum = msm.finish()[0];
    });
    return {sum, ms};
  }

  // The ceiling counts six products for each point and window. G2 has no peer here; it is compared
  // with our own MSM without affine additions.
  template <class F>
  void sums(double rate) {
    constexpr bool kIsG1 = std::is_same_v<F, Fp>;
    const Array<Affine<F>> points = make_points<F>(stream_, largest_);
    std::printf("\nMSM %s  ours ms  windows  %s  ratio  ceiling\n", kIsG1 ? "G1" : "G2",
                kIsG1 ? "sppark ms" : "  XYZZ ms");
    for (const uint32_t log_n : options_.sizes) {
      const size_t n = size_t{1} << log_n;
      MsmPlan plan = Msm<F>::plan(stream_, {.scalars = n}, card_.memory().free / 2);
      const auto [ours, ms] = timed_sum(points.data(), n, plan);
      std::pair<Point<F>, double> peer;
      if constexpr (kIsG1) {
        const auto msm = peer::make_msm(points.data(), scalars_.data(), n);
        peer.second = median_ms([&] { peer.first = from_blst<Fp>(std::bit_cast<blst_p1>(msm())); });
      } else {
        plan.adder.levels = 0;
        peer = timed_sum(points.data(), n, plan);
      }
      std::printf("2^%u %10.2f %8u %10.2f %6.2f %7.0f%%  %s\n", log_n, ms, plan.windows.count,
                  peer.second, peer.second / ms,
                  100 * static_cast<double>(6 * n * plan.windows.count) / rate / ms,
                  verdict(ours == peer.first));
      if (options_.sweep) sweep(points.data(), n, plan, ours);
    }
  }

  // The plans around the planner's own, to check its model against.
  template <class F>
  void sweep(const Affine<F>* points, size_t n, MsmPlan plan, const Point<F>& expected) {
    const uint32_t chosen = plan.windows.count;
    for (uint32_t windows = std::max(chosen - 1, 12U); windows <= chosen + 1; ++windows) {
      plan.windows = {windows};
      plan.adder.buckets = plan.windows.buckets();
      std::printf("  %u windows, by affine levels:", windows);
      bool equal = true;
      for (uint32_t levels = 0; levels <= 5; ++levels) {
        plan.adder.levels = levels;
        if (levels > 0 && plan.adder.pairs == 0) break;
        const auto [sum, ms] = timed_sum(points, n, plan);
        std::printf(" %.2f", ms);
        equal = equal && sum == expected;
      }
      std::printf("  %s\n", verdict(equal));
    }
  }

  const Options& options_;
  Card card_;
  Stream stream_;
  size_t largest_;
  Array<Fr> scalars_;
  double fr_rate_ = 0;  // Products a millisecond.
  double fp_rate_ = 0;
  double fp2_rate_ = 0;
  bool all_equal_ = true;
};

}  // namespace
}  // namespace cuzk::gpu

int main(int argc, char** argv) {
  cuzk::gpu::Options options;
  CLI::App app("Times the GPU kernels beside sppark's.", "cuzk-kernel-bench");
  app.add_option("--sizes", options.sizes, "Logarithms of the sizes")->check(CLI::Range(10, 27));
  app.add_option("--parts", options.parts)->check(CLI::IsMember(options.parts));
  app.add_option("--repeats", options.repeats)->check(CLI::PositiveNumber);
  app.add_flag("--sweep", options.sweep, "Also time the MSM plans around the chosen one");
  CLI11_PARSE(app, argc, argv);
  try {
    return cuzk::gpu::Benchmark(options).run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuzk-kernel-bench: %s\n", error.what());
    return 1;
  }
}
