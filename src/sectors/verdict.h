// Decides whose fault it is that a sector could not be read.
//
// A sector that is called faulty loses its power and pays a fee. So every reader of sectors asks
// these functions, and none decides by itself.
#pragma once

#include <filesystem>

#include "base/error.h"

namespace cuzk {

// Of two verdicts on the copies of one sector, the later one holds for the sector.
enum class Verdict : uint8_t {
  // This copy of the sector is damaged or gone. Asking for it again would not help.
  kEvidence,
  // The storage has trouble that may pass. It is asked again until the read's time is up.
  kTheirsForNow,
  // The trouble is on this machine or its network, and says nothing about the sector.
  kOurs,
};

struct ReadFailure {
  Verdict verdict = Verdict::kOurs;
  std::string cause;
  bool is_lasting = false;  // Whatever the verdict, asking again would not help.
};

// Judges whatever was thrown while a sector's files were read or hashed. `cache` is the sector's
// own folder. If a file is absent, this looks for the folder that should hold it, so it can hang
// as a read can.
Verdict verdict_on_files(const std::exception& error, const std::filesystem::path& cache);

// Whether such an error says that the files have a form which cuzk cannot prove from.
bool is_lasting(const std::exception& error);

// Judges a storage host's answer that is no vanilla proof. Lotus answers every error in a sector
// with status 500, so that counts as evidence if `has_said_500_before` for this sector.
Verdict verdict_on_status(unsigned status, bool has_said_500_before);

// Judges what was thrown while a vanilla proof of the right length was checked.
Verdict verdict_on_contents(const Error& error);

// Judges a question to the miner that brought no place of a sector. If the miner `has_answered`
// that there is none, its storage may yet come back, as it does after the miner has restarted.
Verdict verdict_on_lookup(bool has_answered);

// Judges a request to a storage host that got no answer. `number` is errno, or 0 if there is none.
Verdict verdict_on_network(int number, bool can_reach_miner);

// Whether an errno says that this machine lacks descriptors, memory or the like.
bool is_our_shortage(int number);

}  // namespace cuzk
