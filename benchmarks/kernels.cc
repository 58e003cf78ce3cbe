// Times our MSM and NTT beside sppark's, checks that the results are equal, and sets the planner's
// model beside each time. It needs no key file.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "card_data.h"
#include "cuda/msm/msm.h"
#include "cuda/ntt/ntt.h"
#include "cuda/poseidon/hash.h"
#include "cuda/residues/stored.h"
#include "cuda/setup/measure_card.h"
#include "math/blst_group.h"
#include "math/poseidon.h"
#include "sppark_peer.h"
#include "support/known_cards.h"

namespace cuzk::gpu {
namespace {

struct Options {
  std::vector<uint32_t> sizes = {16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27};
  std::vector<std::string> parts = {"ntt", "g1", "g2", "poseidon"};
  uint32_t repeats = 3;
  bool sweep = false;
  bool without_peer = false;
  std::optional<KnownCard> planned_for;
  double arena_gib = 0;
};

class Benchmark {
 public:
  explicit Benchmark(const Options& options)
      : options_(options),
        card_(started_card()),
        stream_(card_),
        sorting_(card_, StreamPriority::kMiddle),
        profile_(CardGauge().measure(stream_, Workspace(Array<uint8_t>(kMeasuringBytes)))),
        largest_(size_t{1} << std::ranges::max(options.sizes)),
        scalars_(make_scalars(stream_, largest_)) {}

  // False if any results differed.
  bool run() {
    std::printf("%s: %s\nEach time is the median of %u, after a warm-up.\n", card_.name.c_str(),
                describe(profile_).c_str(), options_.repeats);
    for (const std::string& part : options_.parts) {
      if (part == "ntt") transforms();
      if (part == "g1") sums<Fp>();
      if (part == "g2") sums<Fp2>();
      if (part == "poseidon") hashes();
    }
    return all_equal_;
  }

 private:
  static Card started_card() {
    Card card = Card::find(0);
    card.start();
    return card;
  }

  double median_ms(const std::function<void()>& work) const {
    work();
    std::vector<double> times;
    for (Stopwatch clock; times.size() < options_.repeats;) {
      work();
      times.push_back(clock.lap().count());
    }
    std::ranges::sort(times);
    return times.empty() ? 0 : times[times.size() / 2];
  }

  const char* verdict(bool equal) {
    all_equal_ = all_equal_ && equal;
    return equal ? "equal" : "DIFFERENT";
  }

  // "Both" is an inverse transform and a forward one as one chain, as a prepared key needs them.
  void transforms() {
    const Twiddles twiddles(card_);
    const Ntt ntt(stream_, twiddles);
    const Array<Fr> ours(largest_);
    const Array<Fr> theirs(largest_);
    const auto time = [&](const auto& work) { return median_ms([&] { work(), stream_.wait(); }); };
    std::printf("\nNTT     ours ms  inverse     both  sppark ms  ratio\n");
    for (const uint32_t log_n : options_.sizes) {
      const size_t n = size_t{1} << log_n;
      stream_.copy(ours.data(), scalars_.data(), n);
      stream_.copy(theirs.data(), scalars_.data(), n);
      const double forward = time([&] { ntt.forward(ours.data(), log_n); });
      const double peer = median_ms([&] { peer::ntt(theirs.data(), log_n); });
      const bool equal = are_equal(stream_, ours.data(), theirs.data(), n);
      const double inverse = time([&] { ntt.inverse(ours.data(), log_n); });
      const double both = time([&] {
        ntt.inverse(ours.data(), log_n, {{.scale = Finish::Scale::kDegree}, {}});
      });
      std::printf("2^%u %10.3f %8.3f %8.3f %10.3f %6.2f  %s\n", log_n, forward, inverse, both, peer,
                  peer / forward, verdict(equal));
    }
  }

  // The inputs of each hash are neighbouring scalars. A thousand digests are compared with the
  // CPU's.
  void hashes() {
    std::printf("\nPoseidon    hashes        ms  M a second\n");
    for (const uint32_t arity : {2, 8, 11}) {
      const CardPoseidon poseidon(stream_, arity);
      const size_t count = std::min(largest_ / arity, size_t{1} << 22);
      const Array<Fr> digests(count);
      const Array<uint32_t> first_invalid(1);
      const double ms = median_ms([&] {
        poseidon.hash(stream_, {scalars_.data(), arity, 1}, count, digests.data(),
                      first_invalid.data());
        stream_.wait();
      });
      bool equal = true;
      for (size_t i = 0; i < count; i += count / 1000 + 1) {
        std::vector<Fr> inputs(arity);
        stream_.download(inputs.data(), scalars_.data() + i * arity, arity);
        for (Fr& input : inputs) input = Fr::from_integer(input.montgomery);
        equal &= Poseidon::get(arity).hash(inputs).to_integer() ==
                 stream_.fetch(digests.data() + i).montgomery;
      }
      std::printf("arity %2u %9zu %9.2f %11.1f  %s\n", arity, count, ms,
                  static_cast<double>(count) / ms / 1000, verdict(equal));
    }
  }

  // Prints the plan, its time and the model's time for this card, and leaves the line open.
  template <class F>
  std::pair<Point<F>, double> timed_sum(const Array<Affine<F>>& points, const MsmProblem& problem,
                                        const MsmPlan& plan) {
    const Array<StoredPoint<F>> stored = make_stored(stream_, points);
    store_for(plan.arithmetic, stream_, stored.data(), stored.size());
    const Array<uint8_t> arena(Msm<F>::bytes_of(stream_, plan));
    Point<F> sum;
    const double ms = median_ms([&] {
      Workspace workspace(arena);
      Msm<F> msm({stream_, sorting_}, workspace, plan);
      msm.start();
      msm.add({stored.data(), {0, problem.scalars}}, {scalars_.data()});
      sum = msm.finish()[0].get();
    });
    const double model = 1000 * seconds_for(problem, plan, profile_);
    std::printf(" %-15s %7u %6zu %5zu %11.0f %9.2f %+6.0f%%", name_of(plan.arithmetic),
                plan.windows, divide_up(problem.scalars, plan.slice),
                divide_up(plan.windows, plan.windows_per_list), work_of(problem, plan).additions,
                ms, 100 * (model / ms - 1));
    return {sum, ms};
  }

  // G2 has no peer here. Both groups' sums are compared with those in the other arithmetic.
  template <class F>
  void sums() {
    constexpr bool kIsG1 = std::is_same_v<F, Fp>;
    const Array<Affine<F>> points = make_points<F>(stream_, largest_);
    CardProfile planned = options_.planned_for ? options_.planned_for->profile() : profile_;
    planned.g1_additions = profile_.g1_additions;
    planned.g1_residue_additions = profile_.g1_residue_additions;
    planned.g2_additions = profile_.g2_additions;
    planned.g2_residue_additions = profile_.g2_residue_additions;
    const auto memory = static_cast<size_t>(options_.arena_gib * (1 << 30));
    std::printf("\n%s   arithmetic      windows slices lists   additions   ours ms   model%s\n",
                kIsG1 ? "G1" : "G2", kIsG1 ? "  sppark ms  ratio" : "");
    for (const uint32_t log_n : options_.sizes) {
      const MsmProblem problem{
          .scalars = size_t{1} << log_n, .in_g2 = !kIsG1, .arithmetic = planned.arithmetic(!kIsG1)};
      std::vector<MsmPlan> plans =
          Msm<F>::plans(stream_, problem, planned, memory != 0 ? memory : card_.memory().free / 3);
      std::printf("2^%u", log_n);
      const auto [ours, ms] = timed_sum<F>(points, problem, plans[0]);
      if constexpr (kIsG1) {
        if (!options_.without_peer) beside_peer(points.data(), problem.scalars, ours, ms);
      }
      std::printf("\n");
      // The best plan in the other arithmetic comes first among the others.
      plans.insert(plans.begin() + 1, MsmPlan{plans[0]})->arithmetic =
          plans[0].arithmetic == Arithmetic::kResidues ? Arithmetic::kMontgomery
                                                       : Arithmetic::kResidues;
      const size_t others = options_.sweep ? 4 : options_.without_peer ? 0 : 1;
      for (size_t i = 1; i <= others && i < plans.size(); ++i) {
        std::printf("  or");
        const Point<F> sum = timed_sum<F>(points, problem, plans[i]).first;
        std::printf("  %s\n", verdict(sum == ours));
      }
    }
  }

  void beside_peer(const G1Affine* points, size_t count, const G1& ours, double ms) {
    const auto msm = peer::make_msm(points, scalars_.data(), count);
    G1 sum;
    const double peer = median_ms([&] { sum = from_blst<Fp>(std::bit_cast<blst_p1>(msm())); });
    std::printf(" %10.2f %6.2f  %s", peer, peer / ms, verdict(sum == ours));
  }

  const Options& options_;
  Card card_;
  Stream stream_;
  Stream sorting_;
  CardProfile profile_;
  size_t largest_;
  Array<Fr> scalars_;
  bool all_equal_ = true;
};

}  // namespace
}  // namespace cuzk::gpu

int main(int argc, char** argv) {
  using cuzk::gpu::kKnownCards;
  cuzk::gpu::Options options;
  std::map<std::string, cuzk::gpu::KnownCard> cards;
  for (const auto& card : kKnownCards) cards.emplace(card.name, card);
  std::string profile;
  CLI::App app("Times the GPU kernels beside sppark's.", "cuzk-kernel-bench");
  app.add_option("--sizes", options.sizes, "Logarithms of the sizes")->check(CLI::Range(10, 27));
  app.add_option("--parts", options.parts)->check(CLI::IsMember(options.parts));
  app.add_option("--repeats", options.repeats, "With 0, each case runs once, as a profiler wants");
  app.add_flag("--sweep", options.sweep, "Also time the three MSM plans that the model ranks next");
  app.add_flag("--without-peer", options.without_peer, "Run only our own MSM, and compare nothing");
  app.add_option("--profile", profile, "Run the MSM plans that this card would get")
      ->transform(CLI::IsMember(cards, CLI::ignore_case));
  app.add_option(
         "--arena-gib", options.arena_gib,
         "The MSM's memory; by default a third of the free memory, or a quarter of the card "
         "that --profile names")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  if (!profile.empty()) {
    options.planned_for = cards.at(profile);
    if (options.arena_gib == 0) options.arena_gib = options.planned_for->memory_gib / 4.0;
  }
  try {
    return cuzk::gpu::Benchmark(options).run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuzk-kernel-bench: %s\n", error.what());
    return 1;
  }
}
