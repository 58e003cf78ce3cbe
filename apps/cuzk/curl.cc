#include "cuzk/curl.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "net/descriptor.h"

namespace cuzk {
namespace {

// Other users can read a program's arguments, so curl gets the URL on its standard input.
std::string settings_for(const WebAddress& address, uint64_t offset) {
  std::string url = address.url;
  if (!address.credentials.empty()) {
    url.insert(
        url.find("//") + 2,
        absl::StrReplaceAll(address.credentials.reveal(), {{"@", "%40"}, {" ", "%20"}}) + '@');
  }
  return concat("fail\nlocation\ngloboff\nsilent\nshow-error\nproto = \"=http,https\"\n",
                "connect-timeout = 60\nspeed-time = 60\nwrite-out = \"%{stderr}%{http_code}\"\n",
                "continue-at = ", offset, "\nurl = \"",
                absl::StrReplaceAll(url, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"\n");
}

// A running curl, which the destructor kills unless it has been waited for.
class Curl {
 public:
  Curl(int input, int output, int errors) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    const std::array<const char*, 5> words = {"curl", "--disable", "--config", "-", nullptr};
    const int failure =
        posix_spawnp(&id_, "curl", &actions, nullptr, const_cast<char**>(words.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    require(failure == 0, ErrorCode::kIo,
            "downloading needs the program curl: ", std::generic_category().message(failure));
  }
  Curl(const Curl&) = delete;
  Curl& operator=(const Curl&) = delete;
  ~Curl() {
    if (has_ended_) return;
    kill();
    wait();
  }

  void kill() const { ::kill(id_, SIGKILL); }
  // Returns the exit status, or -1 after a signal.
  int wait() {
    int status = 0;
    has_ended_ = true;
    return waitpid(id_, &status, 0) == id_ && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

 private:
  pid_t id_ = 0;
  bool has_ended_ = false;
};

// `said` is curl's message, if it has one, and then the three digits of the HTTP status.
TransferEnd end_of(int exit_status, std::string_view said) {
  using enum TransferEnd::Kind;
  constexpr int kHttpError = 22;
  constexpr int kCannotResume = 33;
  if (exit_status == 0) return {kComplete, ""};
  if (exit_status == kCannotResume) return {kRangeIgnored, "it cannot resume"};
  const size_t digits_at = said.size() - std::min<size_t>(said.size(), 3);
  int status = 0;
  if (exit_status != kHttpError ||
      !absl::SimpleAtoi(std::string(said.substr(digits_at)), &status)) {
    return {kBroken, std::string(said.substr(0, said.find('\n')))};
  }
  const bool may_pass = status >= 500 || status == 408 || status == 429;
  return {status == 404 || status == 410 ? kAbsent
          : may_pass                     ? kBroken
                                         : kRefused,
          concat("HTTP status ", status)};
}

}  // namespace

WebAddress WebAddress::parse(std::string_view text) {
  const auto check = [](bool holds, const char* why) {
    require(holds, ErrorCode::kInvalidInput, "the source's URL ", why);
  };
  std::string url(absl::StripAsciiWhitespace(std::string(text)));
  check(url.starts_with("http://") || url.starts_with("https://"),
        "must start with http:// or https://");
  check(std::ranges::none_of(url, absl::ascii_iscntrl), "has a control character");
  const size_t start = url.find("//") + 2;
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  // A slash in a password would make the rest of it look like a path, which is printed.
  check(url.find('@', start + authority.size()) == std::string::npos ||
            authority.find_first_of(":@") == std::string::npos,
        "is ambiguous: in a password write / as %2F, ? as %3F and # as %23, and in a path write @ "
        "as %40");
  const size_t at = authority.rfind('@');
  if (at == std::string::npos) return {url, {}};
  return {url.erase(start, at + 1), Secret(authority.substr(0, at))};
}

TransferEnd run_curl(const WebAddress& address, uint64_t offset, const std::stop_token& stop,
                     const std::function<void(ByteView)>& receive) {
  const std::string settings = settings_for(address, offset);
  const Descriptor input(memfd_create("settings", MFD_CLOEXEC));
  const Descriptor errors(memfd_create("errors", MFD_CLOEXEC));
  std::array<int, 2> ends{};
  require(pwrite(input.get(), settings.data(), settings.size(), 0) == std::ssize(settings) &&
              errors.get() >= 0 && pipe2(ends.data(), O_CLOEXEC) == 0,
          ErrorCode::kIo, "cannot start curl");
  const Descriptor output(ends[0]);
  Curl curl(input.get(), Descriptor(ends[1]).get(), errors.get());
  {
    const std::stop_callback interrupt(stop, [&] { curl.kill(); });
    Bytes buffer(size_t{1} << 16);
    for (ssize_t count = 0; (count = read(output.get(), buffer.data(), buffer.size())) > 0;) {
      receive(ByteView(buffer).first(count));
    }
  }
  throw_if_stopped(stop);
  const int exit_status = curl.wait();
  std::string said(4096, '\0');
  said.resize(std::max<ssize_t>(pread(errors.get(), said.data(), said.size(), 0), 0));
  return end_of(exit_status, address.credentials.hidden_in(said, "<hidden>"));
}

}  // namespace cuzk
