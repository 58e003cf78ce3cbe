#include "frontends/damocles/tasks.h"

#include <iomanip>

#include "base/log.h"
#include "base/quote.h"
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"
#include "filecoin/formats/readers.h"
#include "frontends/damocles/raw_json.h"

namespace cuzk::damocles {
namespace {

// Holds the texts of an object's members, and ignores those whose keys are not in `keys`.
class Members {
 public:
  Members(std::string_view object, std::string name, std::initializer_list<std::string_view> keys)
      : name_(std::move(name)) {
    for_each_member(object, name_, [&](std::string_view key, std::string_view value) {
      if (std::ranges::find(keys, key) != keys.end() && !values_.emplace(key, value).second) {
        refuse(name_, ": has the key ", quote(key), " twice");
      }
      return true;
    });
  }

  std::string name_of(std::string_view key) const { return concat(name_, '.', key); }

  std::string_view text(std::string_view key) const {
    const auto found = values_.find(key);
    if (found == values_.end() || found->second == "null") refuse(name_of(key), ": is missing");
    return found->second;
  }

  JsonDocument parse(std::string_view key) const { return {text(key), name_of(key), nullptr}; }

 private:
  std::string name_;
  std::map<std::string_view, std::string_view> values_;
};

// Finds the first member with this key. The text after it is not looked at.
std::optional<std::string_view> first_member(std::string_view object, std::string_view name,
                                             std::string_view wanted) {
  std::optional<std::string_view> found;
  for_each_member(object, name, [&](std::string_view key, std::string_view value) {
    if (key == wanted) found = value;
    return !found;
  });
  return found;
}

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
Request read_c2(std::string_view text) {
  const Members task(text, "task", {"c1out", "sector_id", "miner_id"});
  const std::string_view phase1 = task.text("c1out");
  const std::string name = task.name_of("c1out.registered_proof");
  const auto type_text = first_member(phase1, task.name_of("c1out"), "registered_proof");
  if (!type_text) refuse(name, ": is missing");
  const JsonDocument type_name(*type_text, name, nullptr);
  const std::optional<uint64_t> seal = find_seal(type_name.root().string());
  if (!seal) refuse(name, ": ", quote(type_name.root().string()), " is no known seal type");

  Request request{.kind = ProofKind::kPorep,
                  .sector_size = bytes_of(proof_type(ProofKind::kPorep, *seal).circuit.size),
                  .registered_proof = *seal,
                  .sector_number = task.parse("sector_id").root().integer(),
                  .miner_id = task.parse("miner_id").root().integer()};
  request.phase1 = phase1;
  return request;
}

Request read_snap_prove(std::string_view text) {
  constexpr std::string_view kProofs = "vannilla_proofs";  // damocles spells it so.
  const Members task(text, "task",
                     {"registered_proof", kProofs, "comm_r_old", "comm_r_new", "comm_d_new"});
  const auto commitment = [&](std::string_view key) {
    return std::string(as_text(task.parse(key).root().digest()));
  };
  const ProofType type = read_proof_type(ProofKind::kSnap, task.parse("registered_proof").root());
  return {.kind = ProofKind::kSnap,
          .sector_size = bytes_of(type.circuit.size),
          .registered_proof = type.number,
          .vanilla_proofs = read_byte_arrays(task.text(kProofs), task.name_of(kProofs),
                                             shape_of(type.circuit).partitions),
          .comm_r_old = commitment("comm_r_old"),
          .comm_r_new = commitment("comm_r_new"),
          .comm_d_new = commitment("comm_d_new")};
}

PostTask read_post_task(ProofKind kind, std::string_view text) {
  const JsonDocument document(text, "task", nullptr);
  const JsonValue json = document.root();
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

std::string output_answer(uint64_t id, std::string_view output) {
  return concat(R"({"id":)", id, R"(,"err_msg":null,"output":)", output, "}\n");
}

std::string array_of_bytes(std::string_view bytes) {
  std::string list;
  for (const uint8_t byte : as_bytes(bytes)) list += concat(list.empty() ? "" : ",", int{byte});
  return concat('[', list, ']');
}

}  // namespace

std::string_view stage_name(ProofKind kind) {
  constexpr std::array kNames = {"c2", "snap_prove", "window_post", "winning_post"};
  return kNames.at(static_cast<size_t>(kind) - 1);
}

std::optional<uint64_t> read_id(std::string_view line) try {
  const std::optional<std::string_view> id = first_member(line, "line", "id");
  if (!id) return std::nullopt;
  return JsonDocument(*id, "id", nullptr).root().integer();
} catch (const Error&) {
  return std::nullopt;
}

Task read_task(ProofKind kind, std::string_view line) {
  const std::string_view task = Members(line, "line", {"id", "task"}).text("task");
  if (kind == ProofKind::kPorep) return read_c2(task);
  if (kind == ProofKind::kSnap) return read_snap_prove(task);
  return read_post_task(kind, task);
}

std::string proof_answer(uint64_t id, ProofKind kind, std::string_view proof) {
  if (kind == ProofKind::kPorep) {
    return output_answer(id, concat(R"({"proof":)", array_of_bytes(proof), '}'));
  }
  if (kind == ProofKind::kSnap) return output_answer(id, array_of_bytes(proof));
  return output_answer(id, concat(R"({"proofs":[")", to_base64(as_bytes(proof)), "\"]",
                                  kind == ProofKind::kWindow ? R"(,"faults":[]})" : "}"));
}

std::string faults_answer(uint64_t id, const std::map<uint64_t, std::string>& faults) {
  std::string list;
  for (const auto& fault : faults) list += concat(list.empty() ? "" : ",", fault.first);
  return output_answer(id, concat(R"({"proofs":[],"faults":[)", list, "]}"));
}

// damocles drops an answer that is not valid UTF-8, and then waits for ever.
std::string error_answer(uint64_t id, std::string_view message) {
  const std::string ascii = printable(message);
  return concat(R"({"id":)", id, R"(,"err_msg":)", std::quoted(ascii), R"(,"output":null})", '\n');
}

}  // namespace cuzk::damocles
