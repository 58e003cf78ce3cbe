// What the [lotus] section of the settings holds. docs/lotus.md describes it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/secret.h"
#include "base/timer.h"
#include "net/address.h"
#include "net/url.h"

namespace cuzk::lotus {

// A Lotus worker serves only one of these, so the daemon registers one worker for each.
enum class Role : uint8_t { kSealing, kWindow, kWinning };
inline constexpr std::array kRoles = {Role::kSealing, Role::kWindow, Role::kWinning};

// Gives "sealing", "window" or "winning".
std::string_view role_name(Role role);
// Fails with kInvalidInput.
Role parse_role(std::string_view name);

struct MinerAddress {
  // Reads "TOKEN:ADDRESS", where the address is a multiaddr or a URL, or several of those joined by
  // commas. The text may also be an environment file or a shell script that sets MINER_API_INFO.
  // Fails with kInvalidInput and a message that repeats none of the text.
  static std::vector<MinerAddress> parse(std::string_view text);
  // Also takes "file:PATH" for a file that holds the text, or "$MINER_API_INFO" for that variable.
  static std::vector<MinerAddress> load(std::string_view text);

  Url url;
  Secret token;
};

// Tests shorten these.
struct Timing {
  Milliseconds heartbeat = std::chrono::seconds(2);  // We ask each miner this often.
  Milliseconds silence = std::chrono::minutes(1);    // A miner this quiet has lost the worker.
  Milliseconds farewell = std::chrono::seconds(12);  // A miner asks at least every 10 s.
  // A return, a proof or a write that has failed is tried again after this time.
  Milliseconds retry = std::chrono::seconds(5);
  // A miner has asked about a worker that is gone, and has dropped it, within this time.
  Milliseconds forgetting = std::chrono::seconds(15);
  Milliseconds probe = std::chrono::seconds(30);  // A PoSt worker tries the storage this often.
  // A PoSt worker leaves once the miner, or its storage, has not answered it for this long.
  Milliseconds out_of_reach = std::chrono::seconds(10);
};

struct Settings {
  std::vector<MinerAddress> miners;
  Address listen{.host = "0.0.0.0", .port = 3456};
  std::vector<Role> roles = {kRoles.begin(), kRoles.end()};
  std::optional<Address> advertise;
  // One storage host may be silent or in trouble for this long over one sector.
  Milliseconds read_timeout = std::chrono::minutes(1);
  Timing timing;
};

}  // namespace cuzk::lotus
