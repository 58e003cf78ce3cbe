// Joins a target to libFuzzer, which supplies main.
#include "base/file.h"
#include "fuzz/target.h"

// Writes the target's seeds into the folder that CUZK_FUZZ_SEEDS names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* folder = std::getenv("CUZK_FUZZ_SEEDS");
  if (folder == nullptr) return 0;
  size_t number = 0;
  for (const std::string& seed : cuzk::fuzz_seeds()) {
    cuzk::write_file(cuzk::concat(folder, "/seed-", number++), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cuzk::fuzz_one(cuzk::as_text({data, size}));
  return 0;
}
