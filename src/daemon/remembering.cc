#include "daemon/remembering.h"

#include "frontends/grpc/messages.h"

namespace cuzk {
namespace {

bool write_request(const Request& request, const std::string& request_id, int descriptor) {
  v1::SubmitProofRequest message = to_message(request);
  message.set_request_id(request_id);
  message.set_is_repeat(true);
  return message.SerializeToFileDescriptor(descriptor);
}

}  // namespace

Conditions lasting_conditions(const Config& config, const Facts& build) {
  std::map<std::string, std::string> facts(build.begin(), build.end());
  Conditions conditions = {{"build", concat(facts["version"], " (commit ", facts["commit"],
                                            ", sources ", facts["sources"], ')')}};
  for (const auto& [key, value] : describe(config)) {
    for (const char* start : {"gpus.", "memory.", "synthesis.", "srs.param_", "srs.prepared_"}) {
      if (key.starts_with(start)) conditions[key] = value;
    }
  }
  return conditions;
}

std::optional<StateFolder> start_remembering(const Config& config, Observer& observer) {
  try {
    require(!config.state_dir.empty(), ErrorCode::kNotFound, "daemon.state_dir is not set");
    StateFolder folder = naming("daemon.state_dir", [&] { return StateFolder(config.state_dir); });
    observer.keep_history_in(config.state_dir, write_request);
    return folder;
  } catch (const Error& error) {
    if (config.lotus) throw;
    log_at(config.state_dir.empty() ? LogLevel::kInfo : LogLevel::kWarn,
           "no history is kept: ", error.what());
    if (!config.state_dir.empty()) observer.keep_no_history(error.what());
    return std::nullopt;
  }
}

}  // namespace cuzk
