// The error of a call to the operating system.
#pragma once

#include <filesystem>

#include "base/error.h"

namespace cuzk {

// It keeps errno, so that nobody has to read the kind of a failure from its message.
class SystemFailure : public Error {
 public:
  SystemFailure(std::string message, int number, std::filesystem::path path)
      : Error(ErrorCode::kIo, std::move(message)), number_(number), path_(std::move(path)) {}

  int number() const { return number_; }
  const std::filesystem::path& path() const { return path_; }

 private:
  int number_;
  std::filesystem::path path_;
};

}  // namespace cuzk
