// Each line has the form {"id":1,"task":{...}}. Keys may come in any order, and unknown ones are
// ignored. A line without a readable id is logged and dropped, since no answer could reach its
// sender. Below, a digest is an array of 32 numbers.
//
// The task of `c2` has `c1out`, which is the output of commit phase 1, `sector_id` and `miner_id`.
// Its output is {"proof":[bytes]}.
//
// That of `snap_prove` has `registered_proof`, such as "StackedDrg32GiBV1"; `vannilla_proofs`, with
// an array of bytes for each partition; and the digests `comm_r_old`, `comm_r_new` and
// `comm_d_new`. Its output is [bytes].
//
// That of `window_post` has `miner_id`; `proof_type`, such as "StackedDrgWindow32GiBV1_2"; the
// digest `seed`; and `replicas`, each with `sector_id`, `comm_r`, `cache_dir` and `sealed_file`.
// Its output is {"proofs":["base64"],"faults":[]}, or no proof and the faulty sectors' numbers. The
// limit on JSON values leaves room for 200,000 sectors.
//
// That of `winning_post` is the same, with one replica and a type such as
// "StackedDrgWinning32GiBV1". Its output is {"proofs":["base64"]}.
#include "frontends/damocles/tasks.h"

#include "base/json_writer.h"
#include "base/quote.h"
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"
#include "frontends/damocles/line_scans.h"

namespace cuzk::damocles {
namespace {

// damocles uses the Rust library's names for proof types, such as "StackedDrgWindow32GiBV1_2".
ProofType read_proof_type(ProofKind kind, const JsonValue& json) {
  const std::string_view family = kind == ProofKind::kSnap     ? ""
                                  : kind == ProofKind::kWindow ? "Window"
                                                               : "Winning";
  std::string example;
  for (const SectorSize size : kSectorSizes) {
    const uint64_t today = default_registered_proof({kind, size});
    std::string name = concat("StackedDrg", family, name_of(size), "V1");
    if (kind == ProofKind::kWindow) {
      if (json.string() == name) return proof_type(kind, today - kSectorSizes.size());
      name += "_2";
    }
    if (json.string() == name) return proof_type(kind, today);
    if (size == SectorSize::k32GiB) example = name;
  }
  json.refuse(quote(json.string()), " is no proof type of the stage ", stage_name(kind),
              ", which takes types such as ", example);
}

// The daemon derives the prover id from `miner_id`, and checks all that is inside `c1out`.
// That is nearly all of the line's tens of megabytes, so the line itself is cut down to it.
Request read_c2(std::string line) {
  ThreadPool pool(4);
  const JsonDocument document(line, "line", &pool);
  const JsonValue task = document.root()["task"];
  const JsonValue type_name = task["c1out"]["registered_proof"];
  const std::optional<uint64_t> seal = find_seal(type_name.string());
  if (!seal) type_name.refuse(quote(type_name.string()), " is no known seal type");
  Request request{.kind = ProofKind::kPorep,
                  .sector_size = bytes_of(proof_type(ProofKind::kPorep, *seal).circuit.size),
                  .registered_proof = *seal,
                  .sector_number = task["sector_id"].integer(),
                  .miner_id = task["miner_id"].integer()};
  const std::string_view phase1 = task["c1out"].object_text();
  const size_t start = phase1.data() - line.data();
  line.erase(start + phase1.size()).erase(0, start);
  request.phase1 = std::move(line);
  return request;
}

Request read_snap_prove(std::string_view text) {
  SnapLine line = take_snap_proofs(text);
  const JsonDocument document(line.rest, "line", nullptr);
  const JsonValue task = document.root()["task"];
  const auto commitment = [&](std::string_view key) {
    return std::string(as_text(task[key].digest()));
  };
  const ProofType type = read_proof_type(ProofKind::kSnap, task["registered_proof"]);
  task[kSnapProofsKey].items();  // This fails unless they were a list.
  return {.kind = ProofKind::kSnap,
          .sector_size = bytes_of(type.circuit.size),
          .registered_proof = type.number,
          .vanilla_proofs = std::move(line.proofs),
          .comm_r_old = commitment("comm_r_old"),
          .comm_r_new = commitment("comm_r_new"),
          .comm_d_new = commitment("comm_d_new")};
}

PostTask read_post_task(ProofKind kind, const JsonValue& json) {
  PostTask task{.type = read_proof_type(kind, json["proof_type"]),
                .miner_id = json["miner_id"].integer(),
                .randomness = json["seed"].digest()};
  // Of two entries for one sector the later counts, as in damocles's own processor.
  std::map<uint64_t, PostSector> by_number;
  for (const JsonValue& replica : json["replicas"].items()) {
    const uint64_t number = replica["sector_id"].integer();
    by_number[number] = {number,
                         replica["comm_r"].digest(),
                         {replica["sealed_file"].string(), replica["cache_dir"].string()}};
  }
  if (by_number.empty()) json["replicas"].refuse("is empty; a PoSt needs at least one sector");
  if (kind == ProofKind::kWinning && by_number.size() > 1) {
    json["replicas"].refuse("has ", by_number.size(), " sectors, but a WinningPoSt takes one");
  }
  for (auto& entry : by_number) task.sectors.push_back(std::move(entry.second));
  return task;
}

}  // namespace

std::string_view stage_name(ProofKind kind) {
  constexpr std::array kNames = {"c2", "snap_prove", "window_post", "winning_post"};
  return kNames.at(static_cast<size_t>(kind) - 1);
}

Task read_task(ProofKind kind, std::string line) {
  if (kind == ProofKind::kPorep) return read_c2(std::move(line));
  if (kind == ProofKind::kSnap) return read_snap_prove(line);
  ThreadPool pool(1);
  const JsonDocument document(line, "line", &pool);
  return read_post_task(kind, document.root()["task"]);
}

std::string proof_output(ProofKind kind, std::string_view proof) {
  const Bytes bytes(proof.begin(), proof.end());
  if (kind == ProofKind::kPorep) return json_object("proof", bytes);
  if (kind == ProofKind::kSnap) return json_of(bytes);
  const std::vector<std::string> proofs = {to_base64(bytes)};
  if (kind == ProofKind::kWinning) return json_object("proofs", proofs);
  return json_object("proofs", proofs, "faults", std::vector<uint64_t>());
}

std::string faults_output(const std::map<uint64_t, std::string>& faults) {
  std::vector<uint64_t> numbers;
  numbers.reserve(faults.size());
  for (const auto& fault : faults) numbers.push_back(fault.first);
  return json_object("proofs", std::vector<std::string>(), "faults", numbers);
}

}  // namespace cuzk::damocles
