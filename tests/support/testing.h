// Helpers for every layer's tests.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/error.h"

namespace cuzk {

// Matches a callable that throws an Error with this code and this text in its message.
inline auto FailsWith(ErrorCode code, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

// An empty folder that is removed with its contents.
class TempDir {
 public:
  TempDir() {
    std::string pattern = std::filesystem::temp_directory_path() / "cuzk-test-XXXXXX";
    require(mkdtemp(pattern.data()) != nullptr, ErrorCode::kIo, "cannot create ", pattern);
    path_ = pattern;
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// The folder of other projects' public test files, which CUZK_TEST_DATA names; empty if unset.
inline std::filesystem::path public_data() {
  const char* folder = std::getenv("CUZK_TEST_DATA");  // NOLINT(concurrency-mt-unsafe)
  return folder == nullptr ? "" : folder;
}

}  // namespace cuzk
