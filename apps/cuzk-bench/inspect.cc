#include "cuzk-bench/inspect.h"

#include <iomanip>

#include "base/log.h"
#include "base/readable.h"
#include "circuits/circuits.h"
#include "cuzk-bench/proof_types.h"
#include "cuzk-bench/request_flags.h"
#include "cuzk-bench/typed_input.h"
#include "filecoin/faulty_sectors.h"
#include "filecoin/named_sectors.h"
#include "filecoin/published_keys.h"
#include "groth16/proof.h"

namespace cuzk {
namespace {

struct Findings {
  std::optional<Statement> statement;  // It is set if the request could be read.
  std::optional<Error> error;
  std::map<uint64_t, std::string> faults;
};

// It makes the witnesses as a daemon would, and so comes to the same verdicts.
Findings check_request(const Request& request, ThreadPool& pool) {
  Findings found;
  try {
    const Statement& statement = found.statement.emplace(read_statement(request, pool));
    const Circuit circuit = record_circuit(statement.id);
    for (size_t partition = 0; partition < statement.public_inputs.size(); ++partition) {
      assign_witness(circuit, statement, partition, pool);
    }
  } catch (const FaultySectors& error) {
    found.error = error;
    found.faults = error.causes();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidInput) throw;
    found.error = error;
  }
  return found;
}

void print_fact(std::ostream& out, std::string_view name, const std::string& value) {
  out << concat(std::left, std::setw(12), name, value, '\n');
}

std::string commitment_text(std::string_view bytes, Commitment kind) {
  Bytes32 commitment{};
  if (bytes.size() != commitment.size()) return concat('(', bytes.size(), " bytes, not 32)");
  std::ranges::copy(as_bytes(bytes), commitment.begin());
  return to_cid(commitment, kind);
}

std::string type_text(const Request& request) try {
  return concat(request.registered_proof, " (",
                name_of(proof_type(request.kind, request.registered_proof)), ')');
} catch (const Error&) {  // The verdict names the cause.
  return std::to_string(request.registered_proof);
}

void print_post(const Request& request, const Findings& found, std::ostream& out) {
  print_fact(out, "randomness", to_hex(as_bytes(request.randomness)));
  if (request.kind == ProofKind::kWindow)
    print_fact(out, "partition", concat(request.partition_index));
  const bool were_checked = !found.error || !found.faults.empty();
  for (const std::string& element : request.vanilla_proofs) {
    // A faulty sector's element may lack what otherwise shows that it starts with a number.
    const bool has_number = were_checked || sector_of_element(element);
    if (!has_number) {
      print_fact(out, "sector",
                 concat("unknown: an element of ", element.size(), " bytes names none"));
      continue;
    }
    const auto number = load_little_endian<uint64_t>(as_bytes(element).data());
    const auto fault = found.faults.find(number);
    print_fact(out, "sector",
               concat(number, ' ',
                      commitment_text(element.substr(sizeof(number), sizeof(Bytes32)),
                                      Commitment::kReplica),
                      ' ',
                      fault != found.faults.end() ? "FAULTY: " + printable(fault->second)
                      : were_checked              ? "sound"
                                                  : "not checked"));
  }
}

void print_sealing(const Request& request, const Findings& found, std::ostream& out) {
  print_fact(out, "sector", concat(request.sector_number));
  if (request.kind == ProofKind::kSnap) {
    print_fact(out, "comm_r_old", commitment_text(request.comm_r_old, Commitment::kReplica));
    print_fact(out, "comm_r_new", commitment_text(request.comm_r_new, Commitment::kReplica));
    print_fact(out, "comm_d_new", commitment_text(request.comm_d_new, Commitment::kData));
  } else if (found.statement) {
    const auto& input = std::get<PorepInput>(found.statement->input);
    print_fact(out, "comm_r", to_cid(to_bytes(input.comm_r), Commitment::kReplica));
    print_fact(out, "comm_d", to_cid(to_bytes(input.comm_d), Commitment::kData));
  }
}

// Returns whether every partition verifies.
bool print_proof(const Statement& statement, const InspectFlags& flags, ThreadPool& pool,
                 std::ostream& out) {
  const std::string proofs = read_input_file(flags.proof_file);
  const size_t partitions = statement.public_inputs.size();
  require(proofs.size() == partitions * sizeof(Proof), ErrorCode::kInvalidInput, flags.proof_file,
          " has ", proofs.size(), " bytes, but a proof of ", name_of(statement.id), " has ",
          partitions * sizeof(Proof));
  const std::filesystem::path path =
      std::filesystem::path(flags.key_folder) / (key_stem(statement.id) + ".vk");
  const std::string vk_bytes = read_vk_bytes(path);
  const VerifyingKey vk = VerifyingKey::parse(as_bytes(vk_bytes), path);
  print_fact(out, "key",
             is_published_vk(statement.id, as_bytes(vk_bytes))
                 ? "the published one"
                 : "a test key, whose proofs the network rejects");
  bool all_verify = true;
  for (size_t i = 0; i < partitions; ++i) {
    Proof proof;
    std::copy_n(&proofs[i * proof.size()], proof.size(), proof.begin());
    const bool verifies = verify_proof(vk, proof, statement.public_inputs[i], pool);
    print_fact(out, "proof", concat("partition ", i, verifies ? " verifies" : " DOES NOT VERIFY"));
    all_verify = all_verify && verifies;
  }
  return all_verify;
}

}  // namespace

void inspect_request(const InspectFlags& flags, std::ostream& out) {
  v1::SubmitProofRequest message = build_request({.request_file = flags.request_file});
  const Request request = take_request(message);
  ThreadPool pool;
  const Findings found = check_request(request, pool);
  print_fact(out, "request", readable(message.request_id()));
  print_fact(out, "kind",
             concat(name_of(request.kind),
                    found.statement ? ", circuit " + name_of(found.statement->id) : ""));
  if (request.kind != ProofKind::kPorep) print_fact(out, "proof type", type_text(request));
  print_fact(out, "miner", request.miner_id == 0 ? "not given" : concat("f0", request.miner_id));
  const bool is_post = request.kind == ProofKind::kWindow || request.kind == ProofKind::kWinning;
  (is_post ? print_post : print_sealing)(request, found, out);
  if (found.statement) {
    for (const std::string& note : found.statement->notes) print_fact(out, "note", printable(note));
  }
  print_fact(out, "verdict", found.error ? "it cannot be proved" : "it can be proved");
  const bool verifies = flags.proof_file.empty() || !found.statement ||
                        print_proof(*found.statement, flags, pool, out);
  out.flush();
  if (found.error) fail(ErrorCode::kInvalidInput, printable(found.error->what()));
  require(verifies, ErrorCode::kInvalidInput, flags.proof_file,
          " is not a proof of this request under that key");
}

}  // namespace cuzk
