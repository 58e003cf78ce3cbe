// Moves data to the card through a few small pinned buffers, from several threads at once.
#pragma once

#include <mutex>
#include <stop_token>

#include "base/thread_pool.h"
#include "cuda/memory.h"
#include "groth16/key_file.h"

namespace cuzk::gpu {

// Each call returns once the data is on the card, and is not ordered with any other stream.
class Transfer {
 public:
  explicit Transfer(const Card& card);

  void upload_bytes(void* to, const void* from, size_t bytes);
  template <class T>
  void upload(T* to, std::span<const T> from) {
    upload_bytes(to, from.data(), from.size_bytes());
  }

  // Reads a key's points, and decodes and checks them on the card. A null `to` only checks them.
  template <class F>
  void load(const KeyFile& file, KeyVector vector, Range points, Affine<F>* to,
            const std::stop_token& stop);

 private:
  struct Lane {
    explicit Lane(const Card& card);

    Stream stream;
    Handle pinned;
    Array<uint8_t> on_card;
    Array<uint32_t> first_bad;
  };

  // Calls body(lane, piece) for pieces that end at multiples of `step`.
  void for_pieces(Range range, size_t step, const std::function<void(Lane&, Range)>& body);

  const Card& card_;
  ThreadPool pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_;
};

}  // namespace cuzk::gpu
