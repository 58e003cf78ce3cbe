// PoSt and SnapDeals inputs.
#include "base/file.h"
#include "base/hash.h"
#include "filecoin/challenges.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/samples/sample.h"
#include "support/random.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

using enum ProofKind;
using enum SectorSize;
using testing::ElementsAre;
using testing::HasSubstr;

ThreadPool& pool() {
  static ThreadPool threads(2);
  return threads;
}

Statement read(const Request& request) { return read_statement(request, pool()); }
auto reading(const Request& request) {
  return [request] { read(request); };
}

void overwrite(std::string& bytes, size_t offset, size_t count, char value = '\xff') {
  bytes.replace(offset, count, count, value);
}

// In a PoSt element of one of the small sizes.
constexpr size_t kPathCountAt = 48;
constexpr size_t kTagAt = 56;
constexpr size_t kRootAt = 60;
constexpr size_t kSiblingCountAt = 132;
constexpr size_t kSiblingAt = 140;
constexpr size_t kIndexAt = kSiblingAt + 7 * 32;

TEST(Bincode, ElementsHaveTheOfficialLengths) {
  const auto lengths = [](ProofKind kind) {
    std::array<size_t, kSectorSizes.size()> bytes{};
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = element_bytes({kind, kSectorSizes[i]});
    return bytes;
  };
  EXPECT_THAT(lengths(kWindow), ElementsAre(5680, 15280, 20080, 24960, 25520));
  EXPECT_THAT(lengths(kWinning), ElementsAre(36816, 100176, 131856, 164064, 167760));
  EXPECT_THAT(lengths(kSnap), ElementsAre(15064, 43864, 453064, 561768, 575528));
}

TEST(ReadPost, ReadsARealSector) {
  if (public_data().empty()) GTEST_SKIP() << "CUZK_TEST_DATA is not set";
  const Statement statement =
      read({.kind = kWindow,
            .registered_proof = 8,
            .vanilla_proofs = {read_file(public_data() / "curio-window-32GiB.vproof")},
            .randomness = std::string(32, '\0')});
  const PostSlot& slot = std::get<PostInput>(statement.input).slots.at(0);
  EXPECT_EQ(slot.sector_number, 1);
  EXPECT_EQ(slot.defect, "");
  EXPECT_EQ(comm_r_of(slot.comm_c, slot.comm_r_last), slot.comm_r);
  EXPECT_EQ(statement.public_inputs.at(0).size(), 2349 * 11);
}

TEST(ReadPost, AShortPartitionRepeatsItsLastSector) {
  const Statement statement = read(make_sample(
      {kWindow, k64GiB}, {.registered_proof = 9, .sectors = 3, .partition_index = 2}, pool()));
  const std::vector<PostSlot>& slots = std::get<PostInput>(statement.input).slots;
  ASSERT_EQ(slots.size(), 3);
  std::vector<Fr> expected;
  for (size_t i = 0; i < 2300; ++i) {
    const PostSlot& slot = slots[std::min<size_t>(i, 2)];
    expected.push_back(slot.comm_r);
    for (const MerklePath& path : slot.paths) expected.push_back(Fr::from(path.index));
  }
  EXPECT_TRUE(statement.public_inputs == std::vector<std::vector<Fr>>{expected});
}

TEST(ReadPost, WinningPostHasASlotForEachPath) {
  const Statement statement = read(make_sample({kWinning, k32GiB}, {}, pool()));
  std::vector<Fr> expected;
  for (const PostSlot& slot : std::get<PostInput>(statement.input).slots) {
    ASSERT_EQ(slot.paths.size(), 1);
    expected.insert(expected.end(), {slot.comm_r, Fr::from(slot.paths[0].index)});
  }
  EXPECT_EQ(expected.size(), 132);
  EXPECT_THAT(statement.public_inputs, ElementsAre(expected));
}

TEST(ReadPost, DamageMarksOnlyItsOwnSector) {
  const Request good = make_sample({kWindow, k8MiB}, {}, pool());
  const std::vector<std::pair<std::function<void(std::string&)>, std::string>> cases = {
      {[](auto& e) { overwrite(e, 8, 32); }, "comm_r: the value at byte 8 is outside the field"},
      {[](auto& e) { overwrite(e, kPathCountAt, 8); }, "says 18446744073709551615 paths, not 10"},
      {[](auto& e) { e[kTagAt] = 2; }, "inclusion_proofs[0]: has the variant tag 2, not 0"},
      {[](auto& e) { e[kRootAt] ^= 1; }, "inclusion_proofs[0]: has another root than comm_r_last"},
      {[](auto& e) { e[kSiblingCountAt + 5] = 1; }, "says 1099511627783 siblings, not 7"},
      {[](auto& e) { overwrite(e, kSiblingAt, 32); }, "at byte 140 is outside the field"},
      {[](auto& e) { e[kIndexAt] = 8; }, "the index at byte 364 is 8, not below 8"},
      {[](auto& e) { e[kIndexAt] ^= 1; }, "but the randomness challenges leaf"},
      {[](auto& e) { e.pop_back(); }, "comm_r_last: is cut short after 15279 bytes"},
      {[](auto& e) { e += "xy"; }, "vanilla_proofs[1]: has 2 bytes after its end"}};
  for (const auto& [damage, message] : cases) {
    Request request = good;
    damage(request.vanilla_proofs[1]);
    const auto slots = std::get<PostInput>(read(request).input).slots;
    EXPECT_EQ(slots.at(0).defect, "");
    EXPECT_THAT(slots.at(1).defect, HasSubstr(message));

    damage(request.vanilla_proofs[0]);
    EXPECT_THAT(reading(request), Refuses(concat("faulty sectors: [", slots[0].sector_number, ", ",
                                                 slots[1].sector_number, "]")));
  }
}

TEST(ReadPost, ProofsForOtherChallengesAreNotFaultySectors) {
  for (const ProofKind kind : {kWindow, kWinning}) {
    Request request = make_sample({kind, k2KiB}, {}, pool());
    request.randomness[0] ^= 1;
    EXPECT_THAT(reading(request),
                Refuses("randomness: the vanilla proofs answer other challenges"));
  }
  Request request = make_sample({kWindow, k2KiB}, {.registered_proof = 5}, pool());
  request.partition_index = 1;
  EXPECT_THAT(reading(request), Refuses("or another partition_index"));
}

TEST(ReadPost, EachBadFieldIsNamed) {
  const Request good = make_sample({kWindow, k2KiB}, {}, pool());
  const std::vector<std::pair<std::function<void(Request&)>, std::string>> cases = {
      {[](auto& r) { r.randomness.pop_back(); }, "randomness: has 31 bytes, not 32"},
      {[](auto& r) { r.vanilla_proofs.clear(); },
       "vanilla_proofs: is empty, which means that the miner could read none of"},
      {[](auto& r) { r.vanilla_proofs.resize(3); },
       "has 3 sectors, but window 2KiB takes at most 2"},
      {[](auto& r) { r.vanilla_proofs[1].resize(7); },
       "vanilla_proofs[1]: is not a binary vanilla"},
      {[](auto& r) { r.registered_proof = 15; }, "registered_proof: 15 is unknown"},
      {[](auto& r) { r.registered_proof = 0; }, "registered_proof: 0 is a WinningPoSt type"},
      {[](auto& r) { r.registered_proof = 13; }, "5680 bytes are for window 2KiB"},
      {[](auto& r) { r.kind = ProofKind{9}; }, "proof_kind: 9 is unknown"}};
  for (const auto& [spoil, message] : cases) {
    Request request = good;
    spoil(request);
    EXPECT_THAT(reading(request), Refuses(message));
  }
  Request winning = make_sample({kWinning, k2KiB}, {}, pool());
  winning.vanilla_proofs.push_back(winning.vanilla_proofs[0]);
  EXPECT_THAT(reading(winning), Refuses("has 2 sectors, but winning 2KiB takes at most 1"));
}

// At 32 GiB a partition has room for copies. The reader hashes nothing, so that costs little.
TEST(ReadPost, AnyOrderAndAnyCopiesGiveTheStatementThatTheChainVerifies) {
  Random random(3);
  for (const uint64_t type : {8, 13}) {
    const Request good =
        make_sample({kWindow, k32GiB}, {.registered_proof = type, .sectors = 3}, pool());
    const Statement expected = read(good);
    for (int round = 0; round < 8; ++round) {
      Request request = good;
      std::vector<std::string>& elements = request.vanilla_proofs;
      for (int copy = 0; copy < round; ++copy)
        elements.push_back(good.vanilla_proofs[random() % 3]);
      if (round % 2 == 1) elements.back().pop_back();  // A sound copy makes up for a damaged one.
      for (size_t i = 1; i < elements.size(); ++i)
        std::swap(elements[i], elements[random() % (i + 1)]);
      const Statement statement = read(request);
      EXPECT_TRUE(statement.public_inputs == expected.public_inputs);
      const auto& slots = std::get<PostInput>(statement.input).slots;
      ASSERT_EQ(slots.size(), 3);
      for (size_t i = 0; i < slots.size(); ++i) {
        EXPECT_EQ(slots[i].comm_r, std::get<PostInput>(expected.input).slots[i].comm_r);
        EXPECT_EQ(slots[i].defect, "");
      }
    }
  }
}

TEST(ReadPost, CopiesThatDisagreeAreRefused) {
  for (const size_t offset : {size_t{8}, kSiblingAt}) {
    Request request = make_sample({kWindow, k2KiB}, {}, pool());
    request.vanilla_proofs[1] = request.vanilla_proofs[0];
    request.vanilla_proofs[1][offset] ^= 1;
    EXPECT_THAT(reading(request), Refuses("vanilla_proofs: elements 0 and 1 are both for sector"));
  }
}

TEST(ReadPost, ProofsMadeForAnotherPositionBlameNoSector) {
  Request request = make_sample({kWindow, k2KiB}, {.registered_proof = 5}, pool());
  request.vanilla_proofs.erase(request.vanilla_proofs.begin());
  EXPECT_THAT(reading(request), Refuses("has position 0 in the ascending order in which the chain "
                                        "verifies, but its vanilla proof was made for position 1"));
}

TEST(ReadPost, TheOtherWindowTypeIsNamedAndNoSectorIsBlamed) {
  for (const auto& [made, sent] : {std::pair<uint64_t, uint64_t>(10, 5), {5, 10}}) {
    for (const uint32_t partition : {0, 3}) {
      Request request = make_sample(
          {kWindow, k2KiB}, {.registered_proof = made, .partition_index = partition}, pool());
      request.registered_proof = sent;
      EXPECT_THAT(reading(request), testing::AllOf(Refuses(concat("registered_proof: is ", sent)),
                                                   Refuses(concat("challenges of type ", made))));
    }
  }
}

TEST(ReadPost, RandomnessIsMaskedAsTheChainMasksIt) {
  for (const ProofKind kind : {kWindow, kWinning}) {
    const Request good = make_sample({kind, k2KiB}, {}, pool());
    for (const char bits : {'\x40', '\x80', '\xc0'}) {
      Request request = good;
      request.randomness.back() |= bits;
      EXPECT_EQ(read(request).public_inputs, read(good).public_inputs);
    }
  }
}

TEST(ReadPost, ProofsMadeForUnmaskedRandomnessAreRefused) {
  const CircuitId id = {kWindow, k2KiB};
  Request request = make_sample(id, {.sectors = 1}, pool());
  const PostSlot slot = std::get<PostInput>(read(request).input).slots.at(0);
  Bytes32 randomness{};
  randomness.back() = 0x40;
  request.randomness = as_text(randomness);
  // The reader hashes nothing, so it is enough to give each path the challenged index.
  BincodeWriter paths;
  for (size_t i = 0; i < slot.paths.size(); ++i) {
    MerklePath path = slot.paths[i];
    path.index = sha256({randomness, little_endian(slot.sector_number), little_endian(i)})[0] % 64;
    paths.path(TreeShape::of_replica(id), path);
  }
  const std::string bytes = paths.finish();
  request.vanilla_proofs[0].replace(kTagAt, bytes.size(), bytes);
  EXPECT_THAT(reading(request), Refuses("the randomness is not masked"));
}

TEST(Bincode, AFloodOfElementsIsRefusedByItsCount) {
  for (const char* element : {"", "text"}) {
    Request request{.registered_proof = 3,
                    .vanilla_proofs = std::vector<std::string>(100'000, element)};
    const auto reading_it = [&] { read(request); };
    request.kind = kSnap;
    EXPECT_THAT(reading_it, Refuses("vanilla_proofs: has 100000 partitions, but snap 32GiB"));
    request.kind = kWinning;
    EXPECT_THAT(reading_it, Refuses("vanilla_proofs: has 100000 sectors, but winning 32GiB"));
    request.kind = kWindow;
    request.registered_proof = 13;
    EXPECT_THAT(reading_it, Refuses("has 100000 sectors, but window 32GiB takes at most 2349"));
  }
}

TEST(ReadSnap, PartitionsHaveTheirOwnInputsAndNodes) {
  Request request = make_sample({kSnap, k8MiB}, {}, pool());
  request.sector_size = 0;
  const Statement statement = read(request);
  const auto& input = std::get<SnapInput>(statement.input);
  EXPECT_THAT(statement.notes, testing::IsEmpty());
  EXPECT_EQ(as_text(to_bytes(input.comm_d_new)), request.comm_d_new);
  ASSERT_EQ(input.partitions.size(), 4);
  for (size_t k = 0; k < 4; ++k) {
    EXPECT_THAT(statement.public_inputs.at(k), ElementsAre(Fr::from(32 + k), input.comm_r_old,
                                                           input.comm_d_new, input.comm_r_new));
    for (const SnapChallenge& challenge : input.partitions[k].challenges) {
      EXPECT_EQ(challenge.new_data.index >> 16, k);
    }
  }
  std::swap(request.vanilla_proofs[2], request.vanilla_proofs[3]);
  EXPECT_THAT(reading(request),
              Refuses("vanilla_proofs[2].challenge_proofs[0].proof_r_old: opens"));
}

TEST(ReadSnap, EachBadFieldIsNamed) {
  constexpr size_t kChallengeCountAt = 32 + 8 + 8 * 32;
  const Request good = make_sample({kSnap, k2KiB}, {}, pool());
  const size_t second_root_at = kChallengeCountAt + 8 + (15064 - kChallengeCountAt - 8) / 10 + 4;
  const std::vector<std::pair<std::function<void(Request&)>, std::string>> cases = {
      {[](auto& r) { r.comm_r_old[0] ^= 1; }, "comm_r_old: is "},
      {[](auto& r) { r.comm_d_new[0] ^= 1; }, "comm_d_new: is "},
      {[](auto& r) { r.comm_r_new[0] ^= 1; }, "comm_r_new: is "},
      {[](auto& r) { r.comm_r_new.insert(0, "\x01\x82\xe2\x03\x81\xe8\x02\x20"); },
       "comm_r_new: has 40 bytes, not 32; it is a CID"},
      {[](auto& r) { r.comm_d_new = "baga6ea4seaq"; },
       "comm_d_new: has 12 bytes, not 32; it is a CID"},
      {[](auto& r) { overwrite(r.comm_r_old, 0, 32); }, "comm_r_old: is outside the field"},
      {[](auto& r) { r.vanilla_proofs.clear(); },
       "vanilla_proofs: is empty, but snap 2KiB takes 1"},
      {[](auto& r) { r.vanilla_proofs.resize(2); }, "vanilla_proofs: has 2 partitions"},
      {[](auto& r) { r.registered_proof = 5; }, "registered_proof: 5 is unknown"},
      {[](auto& r) { r.registered_proof = 3; }, "15064 bytes are for snap 2KiB"},
      {[](auto& r) { overwrite(r.vanilla_proofs[0], 32, 8); },
       "[0].apex_leafs: the count at byte 32"},
      {[](auto& r) { r.vanilla_proofs[0][kChallengeCountAt] = 0; }, "says 0 challenges, not 10"},
      {[&](auto& r) { r.vanilla_proofs[0][second_root_at] ^= 1; },
       "[1].proof_r_old: has another root"},
      {[](auto& r) { r.vanilla_proofs[0].pop_back(); }, "[9].proof_r_new: is cut short"}};
  for (const auto& [spoil, message] : cases) {
    Request request = good;
    spoil(request);
    EXPECT_THAT(reading(request), Refuses(message));
  }
}

}  // namespace
}  // namespace cuzk
