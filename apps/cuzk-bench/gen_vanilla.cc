#include "cuzk-bench/gen_vanilla.h"

#include <iostream>

#include "base/error.h"
#include "base/output_file.h"
#include "cuzk-bench/typed_input.h"
#include "filecoin/formats/base64.h"
#include "sectors/sample_sector.h"
#include "sectors/storage_folder.h"
#include "sectors/vanilla.h"

namespace cuzk {
namespace {

// Writes the elements to `path`, and prints the command that proves them. `flags` ends that
// command.
void save_elements(const std::vector<std::string>& elements, const ProofType& type,
                   const std::string& path, const std::string& flags) {
  std::string json;
  for (const std::string& element : elements) {
    json += concat(json.empty() ? "[\"" : ",\"", to_base64(as_bytes(element)), '"');
  }
  write_file(path, json + "]");
  std::cerr << "Wrote " << path << ". To prove it:\n  cuzk-bench single --type "
            << name_of(type.circuit.kind) << " --registered-proof " << type.number << " --vanilla "
            << path << flags << '\n';
}

Bytes32 comm_r_from(const std::string& value) {
  std::error_code ignored;
  const bool is_file = value == "-" || value.find_first_of("/.") != std::string::npos ||
                       std::filesystem::exists(value, ignored);
  return is_file ? Commdr(value).get(Commitment::kReplica)
                 : parse_commitment("--comm-r", value, Commitment::kReplica);
}

// Without --registered-proof, the sector's own files give its size.
ProofType type_for(ProofKind kind, std::optional<uint64_t> registered_proof,
                   const SectorFiles& files) {
  const SectorSize size = ReplicaSurvey(files).size;
  const uint64_t usual = default_registered_proof({kind, size});
  const ProofType type = proof_type(kind, registered_proof.value_or(usual));
  std::error_code unknown;
  require(type.circuit.size == size || file_size(files.sealed, unknown) != bytes_of(size),
          ErrorCode::kInvalidInput, "--registered-proof ", type.number, " is for ",
          name_of(type.circuit.size), " sectors, but ", files.sealed.string(), " has ",
          name_of(size), "; leave the flag out, or give ", usual);
  return type;
}

bool has_commitment(const SectorFiles& files, const Bytes32& comm_r) try {
  return SectorRoots(files.cache).comm_r == comm_r;
} catch (const Error&) {
  return false;
}

// An updated sector has two replicas, and its commitment says which of them is meant.
SectorFiles replica_with(const Bytes32& comm_r, const SectorFiles& named) {
  const std::optional<SectorFiles> other = other_replica_of(named);
  if (!other || has_commitment(named, comm_r) || !has_commitment(*other, comm_r)) return named;
  std::cerr << "The sector has been updated, and this commitment is that of "
            << other->sealed.string() << ", which is read instead.\n";
  return *other;
}

std::string open_sector(const ProofType& type, const Bytes32& randomness,
                        const PostSector& sector) {
  ThreadPool pool;
  const SectorRead read = post_sector_read(
      type.circuit, sector, post_challenges(type, randomness, sector.number, 0, 0), &pool);
  SectorOutcome outcome = std::move(read_side_by_side({&read, 1}, {}, pool).at(0));
  if (outcome.failure) {
    const bool is_faulty = outcome.failure->verdict == Verdict::kEvidence;
    fail(ErrorCode::kIo, "sector ", sector.number,
         is_faulty ? " is faulty: " : " could not be read: ", outcome.failure->cause);
  }
  return std::move(outcome.element);
}

}  // namespace

void generate_post_vanilla(ProofKind kind, const PostVanillaFlags& flags) {
  refuse_to_overwrite({flags.output}, {flags.comm_r, flags.sealed, flags.cache});
  // No vanilla proof of a PoSt depends on the miner.
  const uint64_t miner = parse_miner("--miner-id", flags.miner);
  const Bytes32 randomness =
      flags.randomness ? parse_randomness("--randomness", *flags.randomness) : Bytes32{};
  const Bytes32 comm_r = comm_r_from(flags.comm_r);
  const PostSector sector{flags.sector_number, comm_r,
                          replica_with(comm_r, {flags.sealed, flags.cache})};
  refuse_to_overwrite({flags.output}, {sector.files.sealed, sector.files.cache});
  const ProofType type = type_for(kind, flags.registered_proof, sector.files);
  const std::string element = open_sector(type, randomness, sector);
  // The default randomness is that of `single`, and challenges the same places every time.
  if (!flags.randomness) open_sector(type, to_bytes(random_nonzero_fr()), sector);
  save_elements({element}, type, flags.output,
                concat(" --miner-id ", miner, " --randomness ", to_hex(randomness)));
}

void generate_snap_vanilla(const SnapVanillaFlags& flags) {
  refuse_to_overwrite({flags.output}, {flags.old_commdr, flags.new_commdr, flags.old_sealed,
                                       flags.old_cache, flags.new_sealed, flags.new_cache});
  const ProofType type =
      type_for(ProofKind::kSnap, flags.registered_proof, {flags.new_sealed, flags.new_cache});
  const Commdr updated(flags.new_commdr);
  const SnapSector sector{.comm_r_old = Commdr(flags.old_commdr).get(Commitment::kReplica),
                          .comm_r_new = updated.get(Commitment::kReplica),
                          .comm_d_new = updated.get(Commitment::kData),
                          .old_files = {flags.old_sealed, flags.old_cache},
                          .new_files = {flags.new_sealed, flags.new_cache}};
  ThreadPool pool;
  save_elements(make_snap_elements(type.circuit, sector, {}, pool), type, flags.output,
                concat(" --comm-r-old ", to_hex(sector.comm_r_old), " --comm-r-new ",
                       to_hex(sector.comm_r_new), " --comm-d-new ", to_hex(sector.comm_d_new)));
}

void write_sample_sector(CircuitId id, const std::string& folder) {
  require(id.kind == ProofKind::kWindow || id.kind == ProofKind::kWinning, ErrorCode::kInvalidInput,
          "a sample sector is for a PoSt, so KIND must be window or winning");
  // The folder of a real sector must never be written to.
  require(!std::filesystem::exists(folder) || std::filesystem::is_empty(folder),
          ErrorCode::kInvalidInput, folder, " is not empty; name a new folder");
  ThreadPool pool;
  const SampleSectorOnDisk sector(id, folder, 1, pool);
  const size_t count = sector.write_for_a_partition();
  std::cout << to_hex(sector.comm_r()) << ' ' << count << '\n';
}

}  // namespace cuzk
