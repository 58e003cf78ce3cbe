// What the [lotus] section of the settings holds. docs/lotus.md describes it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "net/address.h"
#include "net/http_client.h"

namespace cuzk::lotus {

// A Lotus worker serves only one of these, so the daemon registers one worker for each.
enum class Role : uint8_t { kSealing, kWindow, kWinning };
inline constexpr std::array kRoles = {Role::kSealing, Role::kWindow, Role::kWinning};

// Gives "sealing", "window" or "winning".
std::string_view role_name(Role role);
// Fails with kInvalidInput.
Role parse_role(std::string_view name);

struct MinerAddress {
  // Reads "TOKEN:ADDRESS", where the address is a multiaddr or a URL. It may be the whole line that
  // `lotus-miner auth api-info` prints, or that line as a shell script has it. Fails with
  // kInvalidInput and a message that repeats none of the text.
  static MinerAddress parse(std::string_view text);
  // Also takes "file:PATH" for a file that holds the text, or "$MINER_API_INFO" for that variable.
  static MinerAddress load(std::string_view text);

  Url url;
  std::string token;
};

// Tests shorten these.
struct Timing {
  Milliseconds heartbeat = std::chrono::seconds(2);  // We ask each miner this often.
  Milliseconds silence = std::chrono::minutes(1);    // A miner this quiet has lost the worker.
  Milliseconds farewell = std::chrono::seconds(12);  // A miner asks at least every 10 s.
  // A return, a proof or a write that has failed is tried again after this time.
  Milliseconds retry = std::chrono::seconds(5);
};

struct Settings {
  std::vector<MinerAddress> miners;
  Address listen{.host = "0.0.0.0", .port = 3456};
  std::vector<Role> roles = {kRoles.begin(), kRoles.end()};
  std::optional<Address> advertise;
  // One storage host may take this long over one sector.
  Milliseconds read_timeout = std::chrono::minutes(1);
  Timing timing;
};

}  // namespace cuzk::lotus
