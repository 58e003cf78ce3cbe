// The failure of a call that met a card whose memory other programs had taken.
#pragma once

#include "base/error.h"

namespace cuzk {

// Nothing is wrong with the card or the task, which may succeed later. Any other kOutOfMemory from
// a task means that it is too large for that device.
class CardIsFull : public Error {
 public:
  explicit CardIsFull(std::string message) : Error(ErrorCode::kOutOfMemory, std::move(message)) {}
};

}  // namespace cuzk
