#include "cuzk/key_fetch.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "base/file.h"
#include "filecoin/published_keys.h"
#include "support/testing.h"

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
    bool is_broken = false;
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
    options_.url = concat("http://127.0.0.1:", ntohs(address.sin_port), "/it's");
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
    std::string text = "HTTP/1.1 404 Not Found\r\n\r\n";
    if (!server_.is_broken && (is_params || asks_for(key_.vk)) && from < whole.size()) {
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
    EXPECT_FALSE(exists(partial_));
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

TEST_F(KeyFetch, TakesFilesByNameFromAMirror) {
  options_.is_by_name = true;
  options_.url += '/';
  expect_success();
}

TEST_F(KeyFetch, ResumesWhatAnEarlierRunLeft) {
  server_.cuts_after = 30'000;
  server_.on_params = [&] { server_.is_broken = server_.offsets.size() > 1; };
  expect_failure("gave only 30000 of 100017 bytes");
  EXPECT_FALSE(exists(path_));
  server_ = {params_};
  expect_success();
  EXPECT_THAT(server_.offsets, ElementsAre(30'000));

  rename(path_, partial_);
  server_ = {.is_broken = true};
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
    EXPECT_FALSE(exists(path_) || exists(partial_));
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
  EXPECT_TRUE(exists(partial_));
  write_file(path_, params_);
  expect_success();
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
  options_.url.erase(0, 7);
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
