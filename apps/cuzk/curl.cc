#include "cuzk/curl.h"

#include <sys/wait.h>

#include <cstdio>
#include <memory>

#include "base/error.h"

namespace cuzk {
namespace {

std::string quoted_for_shell(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

}  // namespace

TransferEnd run_curl(const std::string& url, uint64_t offset,
                     const std::function<void(ByteView)>& receive) {
  constexpr int kCannotResume = 33;
  constexpr int kNotFoundByShell = 127;
  const std::string command = concat(
      "exec curl --disable --fail --location --globoff --silent --show-error --proto =http,https",
      " --connect-timeout 60 --speed-time 60 --continue-at ", offset, " --url ",
      quoted_for_shell(url));
  // Closing the pipe early makes curl's next write fail, which ends it.
  // NOLINTNEXTLINE(bugprone-command-processor): the only text from outside is the quoted URL.
  std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "re"), pclose);
  require(pipe != nullptr, ErrorCode::kIo, "cannot start curl");
  Bytes buffer(size_t{1} << 16);
  while (const size_t count = fread(buffer.data(), 1, buffer.size(), pipe.get())) {
    receive(ByteView(buffer).first(count));
  }
  const int status = pclose(pipe.release());
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  require(code != kNotFoundByShell, ErrorCode::kIo, "downloading needs the program curl");
  if (code == kCannotResume) return TransferEnd::kRangeIgnored;
  return code == 0 ? TransferEnd::kComplete : TransferEnd::kBroken;
}

}  // namespace cuzk
