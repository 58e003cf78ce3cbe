// Finds the addresses of a URL's host without blocking the event loop.
#pragma once

#include <sys/socket.h>

#include <vector>

#include "net/http_client.h"

namespace cuzk {

// Classifies the errno of a call on a socket.
HttpFailure failure_of_errno(int number);

// The system's resolver blocks, and Asio's runs one lookup at a time, so a name whose server is
// silent would delay every other. Here each name has a thread while it is looked up, and all who
// ask for it meanwhile share the answer. Only the loop's thread may use this.
class NameLookup : public std::enable_shared_from_this<NameLookup> {
 public:
  using Found = std::variant<std::vector<sockaddr_storage>, HttpFailure>;
  using Done = std::function<void(const Found&)>;

  explicit NameLookup(EventLoop& loop) : mailbox_(loop.mailbox()) {}

  // An IP address needs no lookup, and `done` is then called at once.
  void find(const Url& url, Done done);

 private:
  using Key = std::pair<std::string, uint16_t>;

  void finish(const Key& key, const Found& found);

  const std::shared_ptr<EventLoop::Mailbox> mailbox_;
  std::map<Key, std::vector<Done>> waiting_;
};

}  // namespace cuzk
