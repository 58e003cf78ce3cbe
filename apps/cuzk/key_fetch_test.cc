#include "cuzk/key_fetch.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/file.h"
#include "filecoin/published_keys.h"
#include "support/gate.h"
#include "support/testing.h"

namespace {

std::atomic<bool> flushes_fail = false;

}  // namespace

// It takes the place of the C library's function in this program.
extern "C" int fdatasync(int descriptor) {
  if (!flushes_fail) return static_cast<int>(syscall(SYS_fdatasync, descriptor));
  errno = EIO;
  return -1;
}

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A key of made-up bytes, and a server for it on loopback that can misbehave.
class KeyFetch : public testing::Test {
 protected:
  struct Server {
    std::string params;
    size_t cuts_after = SIZE_MAX;  // An answer's body ends after this many bytes.
    size_t cut_answers = SIZE_MAX;
    bool ignores_ranges = false;
    int failure = 0;            // If it is set, every answer has this status.
    std::string authorization;  // If it is set, a request without it has status 401.
    std::string instead_of_vk;
    std::function<void()> on_params = [] {};
    std::vector<size_t> offsets;  // The .params was asked for from these offsets.
  };

  KeyFetch() {
    setenv("no_proxy", "*", 1);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(bind(listener_, generic, length) | listen(listener_, 4) |
                  getsockname(listener_, generic, &length),
              0);
    // The quote must reach the server as it is.
    host_ = concat("127.0.0.1:", ntohs(address.sin_port));
    options_.sources = {concat("http://", host_, "/it's")};
    thread_ = std::jthread([this] {
      for (int peer = 0; (peer = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
        answer(peer);
        close(peer);
      }
    });
  }

  ~KeyFetch() override {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  void answer(int peer) {
    std::string head;
    for (char c = 0; !head.ends_with("\r\n\r\n") && read(peer, &c, 1) == 1;) head += c;
    const size_t range = head.find("bytes=");
    size_t from = range == std::string::npos ? 0 : std::stoul(head.substr(range + 6));
    const auto asks_for = [&](const WantedFile& file) {
      return head.starts_with(
          concat("GET /it's/", options_.is_by_name ? file.name : file.cid, ' '));
    };
    const bool is_params = asks_for(key_.params);
    if (is_params) {
      server_.offsets.push_back(from);
      server_.on_params();
    }
    if (server_.ignores_ranges) from = 0;
    const std::string& whole = is_params                       ? server_.params
                               : server_.instead_of_vk.empty() ? vk_
                                                               : server_.instead_of_vk;
    const bool is_cut = is_params && server_.offsets.size() <= server_.cut_answers;
    ++requests_;
    const int failure =
        head.find(server_.authorization) == std::string::npos ? 401 : server_.failure;
    std::string text = concat("HTTP/1.1 ", failure == 0 ? 404 : failure, " No\r\n\r\n");
    if (head.starts_with("GET /busy/")) text = "HTTP/1.1 503 Busy\r\n\r\n";
    if (head.starts_with("GET /page/"))
      text = "HTTP/1.1 200 OK\r\n\r\n<html>This is not a key.</html>";
    if (failure == 0 && (is_params || asks_for(key_.vk)) && from < whole.size()) {
      text = concat(from == 0 ? "HTTP/1.1 200 OK"
                              : concat("HTTP/1.1 206 Partial Content\r\nContent-Range: bytes ",
                                       from, '-', whole.size() - 1, '/', whole.size()),
                    "\r\nContent-Length: ", whole.size() - from, "\r\n\r\n",
                    whole.substr(from, is_cut ? server_.cuts_after : SIZE_MAX));
    }
    send(peer, text.data(), text.size(), MSG_NOSIGNAL);
  }

  // Gives all that the command says, with its error at the end.
  std::string fetch() {
    std::ostringstream out;
    try {
      fetch_keys({&key_, 1}, options_, out);
    } catch (const Error& error) {
      out << "error: " << error.what();
    }
    return out.str();
  }

  void expect_success() {
    EXPECT_THAT(fetch(), testing::EndsWith("key: ok\n"));
    EXPECT_EQ(read_file(options_.folder / "k.vk"), vk_);
    EXPECT_TRUE(read_file(path_) == params_);
    EXPECT_FALSE(exists(partial_) || exists(paused_));
  }

  void expect_failure(const std::string& cause) {
    EXPECT_THAT(fetch(), AllOf(HasSubstr(cause), testing::EndsWith("keys are not in place")));
  }

  const std::string vk_ = "the verifying key";
  const std::string params_ = vk_ + std::string(50'000, 'a') + std::string(50'000, 'b');
  WantedKey key_{"key",
                 {"k.vk", "QmV", key_digest(as_bytes(vk_)), vk_.size()},
                 {"k.params", "QmP", key_digest(as_bytes(params_)), params_.size()}};
  const TempDir folder_;
  FetchOptions options_{.folder = folder_.path() / "keys", .retry_pause = {}};
  const std::filesystem::path path_ = options_.folder / "k.params";
  const std::filesystem::path partial_ = options_.folder / "k.params.fetching";
  const std::filesystem::path paused_ = options_.folder / "k.params.part";
  std::string host_;
  std::atomic<int> requests_ = 0;
  Server server_{params_};
  const int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::jthread thread_;
};

TEST_F(KeyFetch, DownloadsOnceAndNamesAFileOnlyWhenItIsWhole) {
  server_.cuts_after = 40'000;
  server_.on_params = [&] { EXPECT_FALSE(exists(path_)); };
  expect_success();
  expect_success();
  EXPECT_THAT(server_.offsets, ElementsAre(0, 40'000, 80'000));
}

TEST_F(KeyFetch, DownloadsAgainWhatCouldNotBeFlushed) {
  server_.on_params = [] { flushes_fail = true; };
  expect_failure("Input/output error");
  flushes_fail = false;
  server_ = {params_};
  expect_success();
  EXPECT_THAT(server_.offsets, ElementsAre(0));
}

TEST_F(KeyFetch, TakesFilesByNameFromAMirror) {
  options_.is_by_name = true;
  options_.sources[0] += '/';
  expect_success();
}

TEST_F(KeyFetch, ResumesWhatAnEarlierRunLeft) {
  server_.cuts_after = 30'000;
  server_.on_params = [&] { server_.failure = server_.offsets.size() > 1 ? 503 : 0; };
  expect_failure("gave only 30000 of 100017 bytes (HTTP status 503); run this again");
  EXPECT_FALSE(exists(path_) || exists(partial_));
  server_ = {params_};
  expect_success();
  EXPECT_THAT(server_.offsets, ElementsAre(30'000));

  rename(path_, partial_);
  server_ = {.failure = 503};
  expect_success();
}

TEST_F(KeyFetch, StartsAgainIfTheServerIgnoresRanges) {
  server_ = {.params = params_, .cuts_after = 60'000, .cut_answers = 1, .ignores_ranges = true};
  expect_success();
  EXPECT_THAT(server_.offsets, ElementsAre(0, 60'000, 0));

  remove(path_);
  server_.cut_answers = SIZE_MAX;
  expect_failure("gave only 60000");
}

TEST_F(KeyFetch, KeepsNothingOfWrongContent) {
  for (const auto& [content, cause] : std::vector<std::pair<std::string, std::string>>{
           {"<html>Sign in</html>", "<html>Sign in"},
           {vk_ + std::string(100'000, 'c'), "its digest is"},
           {params_ + std::string(size_t{17} << 20, 'c'), "too long"}}) {
    server_.params = content;
    expect_failure(cause);
    EXPECT_FALSE(exists(path_) || exists(partial_) || exists(paused_));
  }
}

TEST_F(KeyFetch, LeavesNothingForADaemonToWaitForIfNoKeyArrives) {
  server_.instead_of_vk = "<html>No</html>";
  expect_failure("<html>No");
  EXPECT_TRUE(is_empty(options_.folder));

  const char* usual = std::getenv("PATH");
  const std::string programs = usual == nullptr ? "/usr/bin" : usual;
  setenv("PATH", options_.folder.c_str(), 1);
  expect_failure("needs the program curl");
  setenv("PATH", programs.c_str(), 1);
  EXPECT_TRUE(is_empty(options_.folder));
}

TEST_F(KeyFetch, KeepsItsProgressIfAnErrorPageInterruptsIt) {
  create_directories(options_.folder);
  write_file(partial_, params_.substr(0, 30'000));
  server_ = {.params = "<html>Sign in</html>", .ignores_ranges = true};
  expect_failure("<html>Sign in");
  server_ = {params_};
  expect_success();
  EXPECT_THAT(server_.offsets, ElementsAre(30'000));
}

TEST_F(KeyFetch, TakesAFileThatGoesOnAfterTheKey) {
  key_.params.bytes -= 1000;
  expect_success();
}

TEST_F(KeyFetch, LeavesTheFilesOfOthersAlone) {
  server_.on_params = [&] { write_file(path_, "begun meanwhile"); };
  expect_failure("cannot be given its name");
  expect_failure("is not the published file");
  write_file(path_.string() + ".aria2", "");
  expect_failure("Curio is downloading");
  EXPECT_EQ(read_file(path_), "begun meanwhile");

  std::filesystem::remove(path_.string() + ".aria2");
  EXPECT_TRUE(exists(paused_));
  write_file(path_, params_);
  expect_success();
}

TEST_F(KeyFetch, TriesTheSourcesInOrderAndAsksOnceForAFileThatIsAbsent) {
  const std::string good = options_.sources[0];
  options_.sources = {concat("http://", host_, "/absent")};
  expect_failure("/absent/QmV is absent: that source lacks the file (HTTP status 404)");
  EXPECT_EQ(requests_.exchange(0), 1);

  for (const char* name : {"/busy", "/page"})
    options_.sources.push_back(concat("http://", host_, name));
  options_.sources.push_back(good);
  options_.sources.push_back(good);
  expect_success();
  EXPECT_EQ(requests_, 2 * (1 + 4 + 1 + 1));
}

TEST_F(KeyFetch, DoesNotBlameASourceForTheBytesOfAnEarlierOne) {
  create_directories(options_.folder);
  write_file(paused_, vk_ + "wrong");
  expect_success();
  EXPECT_THAT(server_.offsets, ElementsAre(vk_.size() + 5, 0));
}

TEST_F(KeyFetch, SendsAPasswordButNeverPrintsIt) {
  server_.authorization = "Basic dXNlcjpzZWNyZXRAeA==";  // This is "user:secret@x".
  testing::internal::CaptureStderr();
  for (const char* start :
       {"http://user:secret@", "ftp://user:secret@", "user:secret@", "http://user:secret/x@",
        "http://user:x@secret/x@", "http://user:1#secret@", "http://user:secret\n@"}) {
    options_.sources.assign(2, concat(start, host_, "/it's"));
    EXPECT_THAT(fetch(), AllOf(HasSubstr("error: "), Not(HasSubstr("secret")))) << start;
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("HTTP status 401"), Not(HasSubstr("secret"))));
  options_.sources = {concat(" http://user:secret@x@", host_, "/it's\r\n")};
  expect_success();
}

TEST_F(KeyFetch, AnInterruptionLeavesNothingToWaitForAndLosesNoByte) {
  for (const size_t had : {0, 30'000}) {
    const std::stop_source stop;
    options_.stop = stop.get_token();
    Gate returned;
    server_ = {.params = params_, .cuts_after = had};
    server_.on_params = [&] {
      if (had > 0 && server_.offsets.size() == 1) return;
      EXPECT_TRUE(exists(partial_));
      stop.request_stop();
      returned.wait();
    };
    const int before = requests_;
    EXPECT_THAT(fetch(), testing::EndsWith("interrupted; run this again to go on"));
    returned.open();
    eventually([&] { return requests_ == before + 2; });
    EXPECT_FALSE(exists(partial_));
    EXPECT_EQ(exists(paused_) ? file_size(paused_) : 0, had);
  }
}

TEST_F(KeyFetch, RunsOnceAtATime) {
  create_directories(options_.folder);
  const File held = File::create(partial_);
  ASSERT_TRUE(held.try_lock());
  expect_failure("another `cuzk keys fetch`");
}

TEST_F(KeyFetch, ChecksTheRoomAndTheUrlFirst) {
  key_.params.bytes = uint64_t{1} << 60;
  EXPECT_THAT(fetch(), testing::StartsWith("error: these keys need "));
  options_.sources[0].erase(0, 7);
  EXPECT_THAT(fetch(), HasSubstr("must start with http://"));
  EXPECT_TRUE(is_empty(options_.folder));
}

TEST(KeySources, HaveTheLengthsOfTheOfficialCircuits) {
  const std::string circuits = read_file(std::filesystem::path(CUZK_EXPECTED_DIR) / "circuits.txt");
  for (const PublishedKey& published : published_keys()) {
    const WantedKey key = wanted_key(published.id);
    const std::string entry = concat(key.params.name, R"(","params_bytes":)", key.params.bytes,
                                     R"(,"vk_bytes":)", key.vk.bytes, ',');
    EXPECT_NE(circuits.find(entry), std::string::npos) << entry;
  }
}

TEST(KeySources, HaveTheCidsOfTheManifest) {
  if (public_data().empty()) GTEST_SKIP() << "CUZK_TEST_DATA is not set";
  const std::string manifest = read_file(public_data() / "parameters.json");
  for (const PublishedKey& published : published_keys()) {
    const WantedKey key = wanted_key(published.id);
    for (const WantedFile& file : {key.vk, key.params}) {
      const std::string entry = concat('"', file.name, "\": {\n    \"cid\": \"", file.cid, '"');
      EXPECT_NE(manifest.find(entry), std::string::npos) << entry;
    }
  }
}

}  // namespace
}  // namespace cuzk
