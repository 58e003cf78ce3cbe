#include "daemon/setup.h"

#include "base/file.h"
#include "base/input_file.h"
#include "base/quote.h"
#include "engine/keys/key_folder.h"
#include "filecoin/formats/unexpected.h"
#include "filecoin/published_keys.h"

namespace cuzk {

Config read_config(const std::string& path) {
  if (path != kDefaultConfigPath || std::filesystem::exists(path)) {
    const std::string text = read_input_file(path);
    // No TOML has a zero byte, and its parser would speak only of a bad character. Only a few bytes
    // are shown, since a token may follow.
    require(text.find('\0') == std::string::npos, ErrorCode::kInvalidInput, path, ' ',
            is_not("TOML", text.substr(0, 8)));
    return parse_config(text, path);
  }
  return {.warnings = {"it does not exist; using the defaults"}};
}

Access access_of(const Config& config) {
  if (config.tls_cert.empty()) return {config.allow};
  return {config.allow, MutualTls(config.tls_cert, config.tls_key, config.tls_client_ca)};
}

std::vector<CircuitId> circuits_with_a_key(const std::filesystem::path& folder) {
  std::vector<CircuitId> ids;
  for (const PublishedKey& key : published_keys()) {
    std::error_code unreadable;
    if (exists(symlink_status(key_files_of({folder}, key.id)[1], unreadable)))
      ids.push_back(key.id);
  }
  return ids;
}

std::string advice_without_keys(const Config& config) {
  // A folder may be readable and still not be enterable. Only the path of a file inside it shows
  // that.
  const auto inside = key_files_of({config.param_cache}, published_keys().front().id)[1];
  for (const std::filesystem::path& path : {config.param_cache, inside}) {
    if (const auto found = why_unreachable(path)) return "srs.param_cache: " + found->why;
  }
  const std::string start = "there is no .params file in " + config.param_cache.string();
  const char* named = std::getenv("FIL_PROOFS_PARAMETER_CACHE");
  if (named != nullptr && *named != '\0' && !circuits_with_a_key(named).empty()) {
    return concat(start, ", but there are keys in ", named, ", which FIL_PROOFS_PARAMETER_CACHE ",
                  "names; to use them, set srs.param_cache = \"", named, '"');
  }
  const bool has_keys = !circuits_with_a_key(kMinersKeyFolder).empty();
  return concat(start, "; srs.param_cache must be the folder that Curio downloads to",
                has_keys ? concat(", such as ", kMinersKeyFolder)
                         : ", or one that `cuzk keys fetch` has filled");
}

// Pinned points need no room of their own here, since they are not read from the file again.
std::optional<std::string> lack_of_page_cache(uint64_t streamed, uint64_t memory) {
  constexpr uint64_t kForJobs = uint64_t{4} << 30;
  if (streamed == 0 || streamed + kForJobs <= memory) return std::nullopt;
  return concat(
      "the ", format_bytes(streamed), " that do not fit the card cannot stay in the page ",
      "cache, so proofs will read the disk; that takes ", format_bytes(streamed + kForJobs),
      " of memory, and this machine or its control group allows ", format_bytes(memory));
}

KeyOptions key_options_of(const Config& config) {
  return {config.param_cache, config.allow_test_keys, config.prepared_cache, config.required};
}

EngineLimits engine_limits_of(const Config& config) {
  return {{.jobs_of_a_kind = config.queue_limit},
          host_budget_of(config) - pinned_limit_of(config),
          stall_limit_of(config)};
}

}  // namespace cuzk
