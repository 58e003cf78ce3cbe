#include "cuzk-bench/soak.h"

#include <iostream>
#include <map>
#include <random>

#include "base/error.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/thread_pool.h"
#include "base/timer.h"
#include "cuzk-bench/proving.h"

namespace cuzk {
namespace {

using Answer = v1::AwaitProofResponse;

void cut_short(v1::SubmitProofRequest& request, size_t at) {
  std::string& payload = request.vanilla_proofs().empty() ? *request.mutable_vanilla_proof()
                                                          : *request.mutable_vanilla_proofs(0);
  payload.resize(at % (payload.size() / 2 + 1));
}

Answer submit_and_cancel(const Client& client, const v1::SubmitProofRequest& request,
                         Milliseconds after) {
  const std::string id = client.submit(request).job_id();
  sleep_for(after, {});
  client.cancel(id);
  return client.await(id);
}

}  // namespace

void soak(const Address& address, const SoakFlags& flags) {
  check_load(flags.count, flags.concurrency);
  std::vector<v1::SubmitProofRequest> requests;
  requests.reserve(flags.request_files.size());
  for (const std::string& file : flags.request_files)
    requests.push_back(build_request({.request_file = file}));
  if (!flags.proof_folder.empty()) std::filesystem::create_directories(flags.proof_folder);
  std::mutex mutex;
  std::map<std::string, size_t> outcomes;
  size_t wrong = 0;
  const Stopwatch stopwatch;
  ThreadPool(flags.concurrency).for_each(flags.count, [&](size_t job) {
    std::mt19937_64 random(job);
    const size_t which = random() % requests.size();
    const bool cancels = job % 5 == 4;
    const bool is_malformed = job % 20 == 7;
    v1::SubmitProofRequest request = requests[which];
    if (is_malformed) cut_short(request, random());
    const Client client(address);
    const Answer answer = cancels ? submit_and_cancel(client, request, Milliseconds(random() % 50))
                                  : client.prove(std::move(request));
    const bool is_proof = answer.status() == Answer::COMPLETED;
    if (is_proof && !flags.proof_folder.empty()) {
      const std::string path = concat(flags.proof_folder, '/', job, '-', which, ".proof");
      refuse_to_overwrite({path}, flags.request_files);
      write_file(path, answer.proof());
    }
    const bool is_right = is_malformed
                              ? answer.status() == Answer::FAILED
                              : is_proof || (cancels && answer.status() == Answer::CANCELLED);
    const std::lock_guard lock(mutex);
    ++outcomes[concat(is_malformed ? "malformed"
                      : cancels    ? "cancelled"
                                   : "plain",
                      " and ", Answer::Status_Name(answer.status()))];
    if (!is_right && ++wrong <= 10)
      std::cout << "job " << job << ": " << answer.error_message() << std::endl;
  });
  for (const auto& [outcome, count] : outcomes) std::cout << outcome << ": " << count << '\n';
  require(wrong == 0, ErrorCode::kInvalidInput, wrong, " of ", flags.count,
          " calls got the wrong answer");
  std::cout << "All " << flags.count << " calls were answered rightly, in "
            << whole_ms(stopwatch.elapsed()) << " ms.\n";
}

}  // namespace cuzk
