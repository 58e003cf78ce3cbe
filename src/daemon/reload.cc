#include "daemon/reload.h"

#include <algorithm>

namespace cuzk {
namespace {

std::vector<std::string> differences(const Config& from, const Config& to) {
  std::vector<std::string> lines;
  const auto olds = describe(from);
  const auto news = describe(to);
  // Only the settings of [lotus] can be missing from a list, and they come last.
  for (size_t i = 0; i < std::min(olds.size(), news.size()); ++i) {
    if (olds[i] == news[i]) continue;
    lines.push_back(concat(olds[i].first, " from ", olds[i].second, " to ", news[i].second));
  }
  if (from.lotus.has_value() != to.lotus.has_value()) {
    lines.emplace_back(to.lotus ? "[lotus] from off to on" : "[lotus] from on to off");
  }
  if (!from.lotus || !to.lotus) return lines;
  // `describe` leaves the tokens out, and so does this line.
  for (const lotus::MinerAddress& miner : to.lotus->miners) {
    const auto old = std::ranges::find(from.lotus->miners, miner.url, &lotus::MinerAddress::url);
    if (old == from.lotus->miners.end() || old->token == miner.token) continue;
    lines.push_back("the token of " + miner.url.text());
  }
  return lines;
}

}  // namespace

Reload plan_reload(const Config& running, const Config& wanted) {
  Config next = running;
  next.log_level = wanted.log_level;
  next.shutdown_delay = wanted.shutdown_delay;
  next.shutdown_grace = wanted.shutdown_grace;
  next.queue_limit = wanted.queue_limit;
  next.required = wanted.required;
  next.preload = wanted.preload;
  if (!wanted.allow.empty()) next.allow = wanted.allow;
  if (!running.tls_cert.empty() && !wanted.tls_cert.empty()) {
    next.tls_cert = wanted.tls_cert;
    next.tls_key = wanted.tls_key;
    next.tls_client_ca = wanted.tls_client_ca;
  }
  return {next, differences(running, next), differences(next, wanted)};
}

}  // namespace cuzk
