#include "cuzk/generate_keys.h"

#include <unistd.h>

#include <iomanip>
#include <iostream>

#include "circuits/circuits.h"
#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "cuzk/key_folder.h"
#include "cuzk/signals.h"
#include "filecoin/published_keys.h"
#include "groth16/setup.h"

namespace cuzk {
namespace {

// On standard error: redrawn in place on a terminal, else a line for each tenth.
class ProgressBar {
 public:
  ~ProgressBar() {
    if (terminal_ && shown_) std::cerr << '\n';
  }

  void show(uint64_t done, uint64_t total) {
    constexpr uint64_t kWidth = 40;
    const uint64_t percent = done * 100 / total;
    const uint64_t step = terminal_ ? percent : percent / 10;
    if (shown_ == step) return;
    shown_ = step;
    std::string bar(percent * kWidth / 100, '#');
    bar.resize(kWidth, '.');
    std::cerr << concat(terminal_ ? "\r[" : "[", bar, "] ", std::setw(3), percent, "% of ",
                        format_bytes(total), terminal_ ? "" : "\n");
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::optional<uint64_t> shown_;
};

std::unique_ptr<Backend> make_backend(std::optional<BackendKind> kind, ThreadPool& pool) {
  if (kind == BackendKind::kCpu) return make_cpu_backend(pool);
  const CudaCards cards = find_cuda_cards();
  if (!cards.names.empty()) return make_cuda_backend({});
  require(!kind, ErrorCode::kDevice,
          "--backend is cuda, but no card can be used: ", cards.why_none);
  std::cerr << "No card can be used: " << cards.why_none << ".\n";
  return make_cpu_backend(pool);
}

}  // namespace

void generate_keys(CircuitId id, const std::filesystem::path& folder,
                   std::optional<BackendKind> backend_kind) {
  const std::stop_token stop = stop_on_signal();
  require(!folder.empty(), ErrorCode::kInvalidInput, "--keys must name a folder");
  const std::filesystem::path stem = folder / key_stem(id);
  prepare_test_key_folder(stem, is_any_published_vk);

  const Stopwatch stopwatch;
  ThreadPool pool;
  const std::unique_ptr<Backend> backend = make_backend(backend_kind, pool);
  std::cerr << "Making an INSECURE test key for " << name_of(id) << " on " << backend->name()
            << ".\n";
  const Circuit circuit = record_circuit(id);
  {
    ProgressBar bar;
    const auto show = [&](uint64_t done, uint64_t total) { bar.show(done, total); };
    generate_test_key(circuit, stem, *backend, pool, show, stop);
  }
  std::cerr << "Wrote " << stem.string() << ".params and .vk in " << std::fixed
            << std::setprecision(1) << stopwatch.elapsed().count() / 1000 << " s.\n";
}

}  // namespace cuzk
