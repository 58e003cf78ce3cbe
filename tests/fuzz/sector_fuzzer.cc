// Damage to a sector's files, which must give either the right vanilla proof or a fault that names
// the damaged file. The same input is also tried as a commitment's CID.
#include "filecoin/cid.h"
#include "fuzz/target.h"
#include "sectors/sample_sector.h"
#include "support/testing.h"

namespace cuzk {
namespace {

// The input is a byte that picks the file and the kind of damage, two bytes of position, and then
// the bytes to write there.
void damage_and_read(ByteView input) {
  static ThreadPool pool(1);
  static const TempDir folder;
  static const ProofType type = proof_type(ProofKind::kWindow, 11);
  static const std::vector<uint64_t> leaves = post_challenges(type, {}, 1, 0, 0);
  // With no row discarded, a path takes few hashes and goes through many stored rows.
  static const SampleSectorOnDisk sample = [] {
    SampleSectorOnDisk sector(type.circuit, folder.path(), 1, pool);
    sector.discarded_rows = 0;
    return sector;
  }();
  static const std::string sound = sample.element(1, leaves);

  sample.write(leaves);
  const std::array files = {sample.files.sealed, sample.files.cache / "p_aux",
                            sample.files.cache / "sc-02-data-tree-r-last.dat"};
  const std::filesystem::path& file = files[input[0] % files.size()];
  const uint64_t position = load_little_endian<uint16_t>(&input[1]);
  const uint64_t size = file_size(file);
  const uint64_t near_a_challenge = (32 * leaves[position % leaves.size()] + position / 256) % size;
  const uint64_t near_the_end = size - position % (size + 1);
  if ((input[0] & 0x80) != 0) {
    std::filesystem::resize_file(file, (input[0] & 0x40) != 0 ? position : near_the_end);
  } else {
    File::open_or_create(file).write((input[0] & 0x40) != 0 ? near_a_challenge : near_the_end,
                                     input.subspan(3));
  }

  const PostSector sector{1, sample.comm_r(), sample.files};
  const PostElements made = make_post_elements(type, {}, {&sector, 1}, {}, pool);
  if (made.faults.empty()) return expect(made.elements[0] == sound, "a proof is the right one");
  expect_fit_for_a_log(made.faults.at(1));
  expect(made.faults.at(1).find(file.string()) != std::string::npos, "the damaged file is named");
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return {to_cid({1}, Commitment::kData), to_cid({2}, Commitment::kReplica), "\x42\x01\x01x",
          "\x02\x40\x01x", "\xc2\x20\x49"};
}

void fuzz_one(std::string_view input) {
  for (const Commitment kind : {Commitment::kData, Commitment::kReplica}) {
    accepts(ErrorCode::kInvalidInput, [&] {
      expect(to_cid(parse_cid(input, kind, "cid"), kind) == input, "a commitment has one CID");
    });
  }
  if (input.size() >= 3) damage_and_read(as_bytes(input));
}

}  // namespace cuzk
