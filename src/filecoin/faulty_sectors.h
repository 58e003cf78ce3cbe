// The error of a PoSt that cannot be proved because some of its sectors are faulty.
#pragma once

#include <map>

#include "base/error.h"
#include "filecoin/statement.h"

namespace cuzk {

class FaultySectors : public Error {
 public:
  // `causes` says what is wrong with each sector, by its number. It must not be empty.
  explicit FaultySectors(const std::map<uint64_t, std::string>& causes)
      : Error(ErrorCode::kInvalidInput, message_of(causes)), causes_(causes) {}

  const std::map<uint64_t, std::string>& causes() const { return causes_; }

 private:
  static std::string message_of(const std::map<uint64_t, std::string>& causes) {
    std::string list;
    for (const auto& entry : causes) list += concat(list.empty() ? "" : ", ", entry.first);
    const auto& [first, cause] = *causes.begin();
    return concat(kFaultySectors, list, "]; in sector ", first, ", ", cause);
  }

  std::map<uint64_t, std::string> causes_;
};

}  // namespace cuzk
