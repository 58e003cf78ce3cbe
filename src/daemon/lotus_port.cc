#include "daemon/lotus_port.h"

namespace cuzk {

LotusPort::LotusPort(const Config& config, const StateFolder& folder)
    : config_(config),
      folder_(folder),
      sockets_(naming("lotus.listen", [&] { return Sockets::bind(config.lotus->listen); })) {}

void LotusPort::start(Engine& engine, size_t devices, const AllowList& allowed,
                      Observer& observer) {
  const std::string where = sockets_.address.text();
  naming("daemon.state_dir", [&] {
    worker_.emplace(*config_.lotus, std::move(sockets_), allowed, folder_.part("lotus"), engine,
                    observer.activity(), devices);
  });
  log_at(LogLevel::kInfo, "Lotus worker on ", where);
  reporter_ = std::jthread([this, &observer](const std::stop_token& stop) {
    do {
      observer.record_miners(worker_->status());
    } while (sleep_for(std::chrono::milliseconds(500), stop));
  });
}

}  // namespace cuzk
