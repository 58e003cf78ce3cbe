// What the official library records about a sector's files: the output of PreCommit1, and t_aux.
#pragma once

#include "filecoin/formats/json.h"
#include "sectors/sector_layout.h"

namespace cuzk {

// The library's description of one store, without its folder.
struct StoreRecord {
  std::string id;
  std::optional<uint64_t> nodes;
  uint64_t rows_to_discard = 0;
};

struct PreCommit1Output {
  // The seal type. The library's lower interface, which has its test sizes, leaves it out.
  std::optional<uint64_t> registered_proof;
  SectorLayout layout;
  std::vector<StoreRecord> layers;
  Bytes32 comm_d{};
};

// Fails with kInvalidInput and a message that names the field.
PreCommit1Output read_precommit1_output(const JsonValue& json);

// The bytes of t_aux. They hold `cache` as it is written here.
std::string t_aux_of(const PreCommit1Output& sector, const std::filesystem::path& cache,
                     uint32_t discarded_rows);
// Returns nothing unless the bytes are a whole t_aux.
std::optional<uint64_t> discarded_rows_in_t_aux(std::string_view bytes);

}  // namespace cuzk
