#include "cuzk/key_commands.h"

#include "circuits/circuits.h"
#include "circuits/likely_shifts.h"
#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "cuzk/key_folder.h"
#include "cuzk/progress_bar.h"
#include "daemon/signals.h"
#include "engine/jobs/job_class.h"
#include "engine/keys/open_key.h"
#include "filecoin/published_keys.h"
#include "groth16/prepare/prepare.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<Backend> make_backend(std::optional<BackendKind> kind, ThreadPool& pool) {
  if (kind == BackendKind::kCpu) return make_cpu_backend(pool);
  const CudaCards cards = find_cuda_cards();
  if (!cards.names.empty()) return start_cuda_backend();
  require(!kind, ErrorCode::kDevice,
          "--backend is cuda, but no card can be used: ", cards.why_none);
  std::cerr << "No card can be used: " << cards.why_none << ".\n";
  return make_cpu_backend(pool);
}

// Runs work(progress) under a progress bar, and then reports that the file was written. The text
// that `work` returns is printed after the file's name.
template <class Work>
void write_with_progress(const fs::path& path, const Stopwatch& stopwatch, const Work& work) {
  std::string remark;
  {
    ProgressBar bar;
    remark = work(std::ref(bar));
  }
  std::cerr << "Wrote " << path.string() << remark << " in " << std::fixed << std::setprecision(1)
            << stopwatch.elapsed().count() / 1000 << " s.\n";
}

std::string with_checksum(const Bytes32& checksum) {
  return ", checksum " + to_hex(checksum) + ",";
}

}  // namespace

void write_test_keys(CircuitId id, const KeyFlags& flags, bool prepared,
                     const std::function<std::unique_ptr<Backend>()>& start_backend,
                     ThreadPool& pool, const std::stop_token& stop) {
  const fs::path stem = flags.folder / key_stem(id);
  const fs::path prepared_path = prepared_key_path(flags.folder, flags.prepared_folder, id);
  const fs::path vk_path = stem.string() + ".vk";
  std::vector<fs::path> files;
  const bool makes_key = !prepared || !exists(vk_path);
  if (makes_key) files = {stem.string() + ".params", vk_path};
  if (prepared) files.push_back(prepared_path);
  check_test_key_files(flags.folder, files, is_any_published_vk);

  Stopwatch stopwatch;
  const std::unique_ptr<Backend> backend = start_backend();
  std::cerr << "Making an INSECURE test key for " << name_of(id) << " on " << backend->name()
            << ".\n";
  const Circuit circuit = record_circuit(id);
  if (makes_key) {
    write_with_progress(stem, stopwatch, [&](const KeyProgress& progress) {
      generate_test_key(circuit, stem, *backend, pool, progress, stop);
      return ".params and .vk";
    });
    stopwatch.lap();
  }
  if (!prepared) return;
  write_with_progress(prepared_path, stopwatch, [&](const KeyProgress& progress) {
    return with_checksum(generate_prepared_test_key(circuit, likely_shifts(id, circuit, pool),
                                                    prepared_path, *backend, pool, progress, stop));
  });
}

void generate_keys(CircuitId id, const KeyFlags& flags, bool prepared) {
  const std::stop_token stop = stop_on_signal();
  require(!flags.folder.empty(), ErrorCode::kInvalidInput, "--keys must name a folder");
  ThreadPool pool;
  write_test_keys(
      id, flags, prepared, [&] { return make_backend(flags.backend, pool); }, pool, stop);
}

void prepare_keys(CircuitId id, const KeyFlags& flags) {
  if (!class_of(id.kind).gains_from_prepared_key) {
    std::cerr
        << "A PoSt gains nothing from a prepared key. Preparing pays by turning rows of bits into "
           "zeros that a proof skips, and a PoSt's rows hold whole field elements. Prepare "
           "porep and snap instead.\n";
  }
  const std::stop_token stop = stop_on_signal();
  const Stopwatch stopwatch;
  const std::string stem = flags.folder / key_stem(id);
  const fs::path path = prepared_key_path(flags.folder, flags.prepared_folder, id);
  require(!exists(path), ErrorCode::kInvalidInput, path.string(),
          " already exists; remove it to prepare the key again");
  const VerifyingKey vk = VerifyingKey::parse(as_bytes(read_vk_bytes(stem + ".vk")), stem + ".vk");
  const KeyFile key(stem + ".params", std::make_shared<Circuit>(record_circuit(id)), vk);

  ThreadPool pool;
  const std::unique_ptr<Backend> backend = make_backend(flags.backend, pool);
  std::cerr << "Preparing " << name_of(id) << " on " << backend->name()
            << ". If this is interrupted, run it again to go on.\n";
  write_with_progress(path, stopwatch, [&](const KeyProgress& progress) {
    return with_checksum(prepare_key(key, vk, likely_shifts(id, key.circuit(), pool), path,
                                     *backend, pool, {progress, stop}));
  });
}

}  // namespace cuzk
