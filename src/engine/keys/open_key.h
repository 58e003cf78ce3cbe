// Finds a circuit's key files, and checks all of them that is cheap to check.
#pragma once

#include <filesystem>

#include "filecoin/catalog.h"
#include "groth16/backend.h"
#include "groth16/keys/key_file.h"

namespace cuzk {

struct KeyOptions {
  std::filesystem::path folder;
  // Whether to use a key whose `.vk` is not the published one.
  bool allow_test_keys = false;
  std::filesystem::path prepared_folder;  // If it is empty, `folder` is used.
  std::vector<CircuitId> required{};      // The engine is unhealthy without any one of these.
  // Whether the required keys and the PoSts' keys are read in the background, to find damage early.
  bool checks_contents = false;
};

// The prepared file lies in `prepared_folder`, or if that is empty, beside the key.
std::filesystem::path prepared_key_path(const std::filesystem::path& folder,
                                        const std::filesystem::path& prepared_folder, CircuitId id);
// Returns the paths of the key's `.vk` and `.params`.
std::array<std::filesystem::path, 2> key_files_of(const KeyOptions& options, CircuitId id);

KeyUse use_of(CircuitId id);

// Fails with kKey if these bytes are not the published `.vk`, unless test keys are allowed. Returns
// whether they are the published ones.
bool require_trusted(const KeyOptions& options, CircuitId id, std::string_view vk_bytes);

struct OpenedKey {
  bool is_published = false;
  VerifyingKey vk;
  std::shared_ptr<const Circuit> circuit;
  std::shared_ptr<const KeyFile> plain;
  std::shared_ptr<const KeyFile> prepared;  // It is null unless there is a sound prepared file.
  // This says why `prepared` is null. It is empty if the file is missing and this kind would not
  // gain from one.
  std::string why_not_prepared;
  bool prepared_is_missing = false;
};

// Fails with kKey. Recording a circuit is slow, so `circuit` is called only once the `.vk` has
// passed its checks.
OpenedKey open_key(const KeyOptions& options, CircuitId id,
                   const std::function<std::shared_ptr<const Circuit>()>& circuit,
                   const std::stop_token& stop = {});

}  // namespace cuzk
