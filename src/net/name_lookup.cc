#include "net/name_lookup.h"

#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "net/address.h"

namespace cuzk {
namespace {

using Cause = HttpFailure::Cause;

// An old address may be another host's by now, so a working name service is waited for.
constexpr std::chrono::milliseconds kPatience{250};
constexpr size_t kMostNames = 4096;

bool is_shortage(int number) {
  return number == EMFILE || number == ENFILE || number == ENOBUFS || number == ENOMEM;
}

Cause cause_of(int number) {
  switch (number) {
    case ECONNREFUSED:
      return Cause::kRefused;
    case ETIMEDOUT:
      return Cause::kTimedOut;
    case EHOSTUNREACH:
    case EHOSTDOWN:
    case ENETUNREACH:
    case ENETDOWN:
    case EAFNOSUPPORT:
    case EACCES:  // A firewall gives this or the next.
    case EPERM:
      return Cause::kNoRoute;
    case EADDRNOTAVAIL:  // No port is left for our end.
    case EAGAIN:
    case ENOSPC:  // The system's limit on watched descriptors is reached.
      return Cause::kOurs;
    default:
      return is_shortage(number) ? Cause::kOurs : Cause::kReset;
  }
}

void put_first(NameLookup::Found& found, const sockaddr_storage& address) {
  std::vector<sockaddr_storage>& all = std::get<0>(found);
  std::stable_partition(all.begin(), all.end(), [&](const sockaddr_storage& one) {
    return std::ranges::equal(std::as_bytes(std::span(&one, 1)),
                              std::as_bytes(std::span(&address, 1)));
  });
}

NameLookup::Found look_up(const std::string& host, uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV | flags, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  errno = 0;
  const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (status != 0) {
    // When glibc cannot open its files, it may report that the name is unknown.
    const int number = status == EAI_MEMORY ? ENOMEM : errno;
    if (is_shortage(number)) return failure_of_errno(number);
    const bool is_unknown = status == EAI_NONAME || status == EAI_NODATA;
    return HttpFailure{is_unknown ? Cause::kNoName : Cause::kNoNameService, 0,
                       gai_strerror(status)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<sockaddr_storage> addresses;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    std::memcpy(&addresses.emplace_back(), one->ai_addr, one->ai_addrlen);
  }
  return addresses;
}

}  // namespace

HttpFailure failure_of_errno(int number) {
  return {cause_of(number), number, std::generic_category().message(number)};
}

void NameLookup::find(const Url& url, Done done) {
  const Key key{without_brackets(url.host), url.port};
  const Found literal = look_up(key.first, key.second, AI_NUMERICHOST);
  if (!std::holds_alternative<HttpFailure>(literal)) return done(literal);
  const auto when_overdue = [this, key] { give_last_answer(key); };
  Lookup& lookup = lookups_.try_emplace(key, loop_, when_overdue).first->second;
  lookup.waiting.push_back(std::move(done));
  if (lookup.is_overdue) return give_last_answer(key);
  if (lookup.waiting.size() > 1) return;
  try {
    lookup.patience.set(kPatience);
    // A lookup cannot be interrupted, so nobody waits for its thread.
    std::thread([key, mailbox = loop_.mailbox(), weak = weak_from_this()] {
      mailbox->post([key, weak, found = look_up(key.first, key.second, 0)] {
        if (const auto self = weak.lock()) self->finish(key, found);
      });
    }).detach();
  } catch (const std::system_error& error) {
    finish(key, failure_of_errno(error.code().value()));
  } catch (const std::bad_alloc&) {
    finish(key, failure_of_errno(ENOMEM));
  }
}

void NameLookup::prefer(const Url& url, const sockaddr_storage& address) {
  const auto known = last_answers_.find({without_brackets(url.host), url.port});
  if (known != last_answers_.end()) put_first(known->second, address);
}

// A callback may destroy this object, so the loop has copies of all that it uses.
void NameLookup::give_last_answer(const Key& key) {
  if (!last_answers_.contains(key)) return;
  const Found found = last_answers_.at(key);
  Lookup& lookup = lookups_.at(key);
  lookup.is_overdue = true;
  for (const Done& done : std::exchange(lookup.waiting, {})) done(found);
}

void NameLookup::finish(const Key& key, Found found) {
  const auto entry = lookups_.extract(key);
  const auto* failure = std::get_if<HttpFailure>(&found);
  if (failure == nullptr) {
    if (last_answers_.contains(key)) put_first(found, std::get<0>(last_answers_.at(key)).front());
    if (last_answers_.size() == kMostNames) last_answers_.clear();
    last_answers_.insert_or_assign(key, found);
  } else if (failure->cause == Cause::kNoName) {
    last_answers_.erase(key);
  } else if (last_answers_.contains(key)) {
    found = last_answers_.at(key);
  }
  for (const Done& done : entry.mapped().waiting) done(found);
}

}  // namespace cuzk
