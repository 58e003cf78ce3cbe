// A connection for code that has a thread to itself. Each call blocks, but never past the deadline
// or a stop.
#pragma once

#include <span>
#include <stop_token>

#include "base/timer.h"
#include "net/listener.h"

namespace cuzk {

// A call fails with kBusy at the deadline, with kCancelled if stopped, with kOutOfMemory if this
// machine is short of descriptors or buffers, and otherwise with kIo.
class BlockingSocket {
 public:
  // The descriptor must be non-blocking. The deadline is `time_limit` from now.
  BlockingSocket(Descriptor socket, Milliseconds time_limit, const std::stop_token& stop);

  void set_time_limit(Milliseconds time_limit);

  void connect(const sockaddr* address, socklen_t length);
  // Returns how many bytes it read, or 0 if the peer has closed its end.
  size_t read(std::span<char> bytes);
  void write(std::string_view bytes);
  // Tells the peer that nothing more will be written.
  void finish();

  // Any thread may ask this. It does not block.
  bool has_peer_left() const;
  // Returns our own end's IP address as a URL has it, so an IPv6 address is in brackets.
  std::string local_host() const;

 private:
  struct Wake {
    void operator()() const;
    int descriptor;
  };

  void wait_for(int16_t events);

  Descriptor socket_;
  Descriptor wake_;
  std::stop_token stop_;
  std::stop_callback<Wake> on_stop_;
  Milliseconds time_limit_;
  Stopwatch since_limit_;
};

}  // namespace cuzk
