#include "sectors/verdict.h"

#include <cerrno>

#include "base/system_failure.h"

namespace cuzk {
namespace {

// A link may lead into other storage than that which holds the link.
std::filesystem::path end_of_links(std::filesystem::path path) {
  constexpr int kMostLinks = 40;  // The kernel follows no more.
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path target = read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = (path.parent_path() / target / "").parent_path();
  }
  return path;
}

// A mount that has dropped takes its folders along. The sector's own folder does not count as one
// of those, since it goes when the sector is deleted. The mount may have come back since the file
// was missed, so the file is looked for again once its folder has been seen.
Verdict verdict_on_absence(const std::filesystem::path& file, const std::filesystem::path& cache) {
  std::filesystem::path folder = end_of_links(file).parent_path();
  if (folder == (cache / "").parent_path()) folder = end_of_links(folder).parent_path();
  std::error_code unknown;
  const bool is_gone = is_directory(folder.empty() ? "." : folder, unknown) &&
                       status(file, unknown).type() == std::filesystem::file_type::not_found;
  return is_gone ? Verdict::kEvidence : Verdict::kTheirsForNow;
}

}  // namespace

bool is_our_shortage(int number) {
  return number == EMFILE || number == ENFILE || number == ENOMEM || number == ENOBUFS;
}

Verdict verdict_on_files(const std::exception& error, const std::filesystem::path& cache) {
  if (const auto* system = dynamic_cast<const SystemFailure*>(&error)) {
    const int number = system->number();
    if (is_our_shortage(number)) return Verdict::kOurs;
    if (number == ENOENT) return verdict_on_absence(system->path(), cache);
    // Even EIO may pass, since that is how a soft NFS mount reports a time-out.
    const bool is_bad_path = number == ENOTDIR || number == ELOOP || number == ENAMETOOLONG;
    return is_bad_path ? Verdict::kEvidence : Verdict::kTheirsForNow;
  }
  // The readers give this code when a file has the wrong length or the wrong contents.
  const auto* own = dynamic_cast<const Error*>(&error);
  return own != nullptr && own->code() == ErrorCode::kIo ? Verdict::kEvidence : Verdict::kOurs;
}

bool is_lasting(const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  return own != nullptr && own->code() == ErrorCode::kInvalidInput;
}

Verdict verdict_on_status(unsigned status, bool has_said_500_before) {
  return status == 500 && has_said_500_before ? Verdict::kEvidence : Verdict::kTheirsForNow;
}

Verdict verdict_on_contents(const Error& error) {
  return error.code() == ErrorCode::kInvalidInput ? Verdict::kEvidence : Verdict::kOurs;
}

Verdict verdict_on_lookup(bool has_answered) {
  return has_answered ? Verdict::kTheirsForNow : Verdict::kOurs;
}

Verdict verdict_on_network(int number, bool can_reach_miner) {
  return is_our_shortage(number) || !can_reach_miner ? Verdict::kOurs : Verdict::kTheirsForNow;
}

}  // namespace cuzk
