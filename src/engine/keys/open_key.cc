#include "engine/keys/open_key.h"

#include "base/error.h"
#include "base/thread_pool.h"
#include "engine/jobs/job_class.h"
#include "filecoin/published_keys.h"
#include "groth16/keys/prepared_file.h"

namespace cuzk {

std::filesystem::path prepared_key_path(const std::filesystem::path& folder,
                                        const std::filesystem::path& prepared_folder,
                                        CircuitId id) {
  return (prepared_folder.empty() ? folder : prepared_folder) / (key_stem(id) + ".prepared");
}

std::array<std::filesystem::path, 2> key_files_of(const KeyOptions& options, CircuitId id) {
  return {options.folder / (key_stem(id) + ".vk"), options.folder / (key_stem(id) + ".params")};
}

KeyUse use_of(CircuitId id) {
  return {class_of(id.kind).lane == Lane::kUrgent, shape_of(id).partitions};
}

bool require_trusted(const KeyOptions& options, CircuitId id, std::string_view vk_bytes) {
  if (is_published_vk(id, as_bytes(vk_bytes))) return true;
  require(options.allow_test_keys, ErrorCode::kKey, key_files_of(options, id)[0].string(),
          " is not the published key of ", name_of(id), ": its digest is ",
          key_digest(as_bytes(vk_bytes)), ", not ", published_key(id).vk_digest,
          ". Fetch it again or, for tests only, set srs.allow_test_keys = true");
  return false;
}

OpenedKey open_key(const KeyOptions& options, CircuitId id,
                   const std::function<std::shared_ptr<const Circuit>()>& circuit,
                   const std::stop_token& stop) {
  const auto [vk_path, params_path] = key_files_of(options, id);
  const std::string vk_bytes = read_vk_bytes(vk_path);
  OpenedKey key{.is_published = require_trusted(options, id, vk_bytes)};
  key.vk = VerifyingKey::parse(as_bytes(vk_bytes), vk_path);
  key.circuit = circuit();
  key.plain = std::make_shared<KeyFile>(params_path, key.circuit, key.vk);

  const std::filesystem::path path = prepared_key_path(options.folder, options.prepared_folder, id);
  if (std::error_code unreadable; !exists(path, unreadable) && !unreadable) {
    if (class_of(id.kind).gains_from_prepared_key)
      key.why_not_prepared = "there is no " + path.string();
    key.prepared_is_missing = true;
    return key;
  }
  try {
    ThreadPool pool(kSides.size());
    key.prepared = std::make_shared<KeyFile>(
        params_path, key.circuit, key.vk,
        std::make_shared<PreparedFile>(path, *key.circuit,
                                       KeyIdentity::of(*key.circuit, key.vk, pool, stop)));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kKey) throw;
    key.why_not_prepared = error.what();
  }
  return key;
}

}  // namespace cuzk
