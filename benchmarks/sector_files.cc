// Times the vanilla proofs of a 32 GiB PoSt, made from files that are in the page cache.
//
//   cuzk-sector-bench FOLDER [SECTORS]
//
// By default the WindowPoSt is a full partition. All its sectors are one sparse sealed file under
// different numbers, so each has its own challenges, and FOLDER needs room for about 500 MB.
#include <ctime>
#include <iostream>

#include "support/sample_sector.h"

namespace cuzk {
namespace {

void time_post(ProofKind kind, size_t count, const std::filesystem::path& folder,
               ThreadPool& pool) {
  const CircuitId id = {kind, SectorSize::k32GiB};
  const ProofType type = proof_type(kind, default_registered_proof(id));
  const Bytes32 randomness{1};
  const SampleSectorOnDisk sector(id, folder, 1, pool);
  std::vector<PostSector> sectors;
  std::vector<uint64_t> leaves;
  for (uint64_t number = 0; number < count; ++number) {
    sectors.push_back({number, sector.comm_r(), sector.files});
    const std::vector<uint64_t> challenges = post_challenges(type, randomness, number, 0, 0);
    leaves.insert(leaves.end(), challenges.begin(), challenges.end());
  }
  sector.write(leaves);

  const std::clock_t start = std::clock();
  const Stopwatch stopwatch;
  const PostElements made = make_post_elements(type, randomness, sectors, {}, pool);
  const Milliseconds time = stopwatch.elapsed();
  const std::clock_t processor_time = std::clock() - start;
  std::filesystem::remove_all(folder);
  for (const auto& fault : made.faults) fail(ErrorCode::kInternal, fault.second);
  std::cout << name_of(id) << ", " << count << " sectors: " << whole_ms(time) << " ms on "
            << pool.size() << " threads, " << processor_time / (CLOCKS_PER_SEC / 1000)
            << " ms of processor time\n";
}

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) try {
  using namespace cuzk;
  require(argc == 2 || argc == 3, ErrorCode::kInvalidInput,
          "usage: cuzk-sector-bench FOLDER [SECTORS]");
  const std::filesystem::path folder = std::filesystem::path(argv[1]) / "cuzk-sector-bench";
  const size_t partition = shape_of({ProofKind::kWindow, SectorSize::k32GiB}).slots;
  ThreadPool pool;
  time_post(ProofKind::kWinning, 1, folder, pool);
  time_post(ProofKind::kWindow, argc == 3 ? std::stoul(argv[2]) : partition, folder, pool);
} catch (const std::exception& error) {
  std::cerr << "cuzk-sector-bench: " << error.what() << '\n';
  return 1;
}
