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
// ask for it meanwhile share the answer. If the name service is slow or fails, they get the last
// answer that it gave. Only the loop's thread may use this.
class NameLookup : public std::enable_shared_from_this<NameLookup> {
 public:
  using Found = std::variant<std::vector<sockaddr_storage>, HttpFailure>;
  using Done = std::function<void(const Found&)>;

  explicit NameLookup(EventLoop& loop) : loop_(loop) {}

  // An IP address needs no lookup, and `done` is then called at once.
  void find(const Url& url, Done done);
  // Puts this address first in later answers, so that a silent one is waited for only once.
  void prefer(const Url& url, const sockaddr_storage& address);

 private:
  using Key = std::pair<std::string, uint16_t>;

  struct Lookup {
    Lookup(EventLoop& loop, EventLoop::Callback when_overdue)
        : patience(loop, std::move(when_overdue)) {}

    EventLoop::Timer patience;
    bool is_overdue = false;  // The name's last answer serves until this lookup ends.
    std::vector<Done> waiting;
  };

  void give_last_answer(const Key& key);
  void finish(const Key& key, Found found);

  EventLoop& loop_;
  std::map<Key, Lookup> lookups_;
  std::map<Key, Found> last_answers_;
};

}  // namespace cuzk
