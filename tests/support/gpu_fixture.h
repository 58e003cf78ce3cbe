// The base of tests that need a card. They are built twice: for a real one and for the emulation.
#pragma once

#include "base/thread_pool.h"
#include "cuda/cuda_backend.h"
#include "cuda/memory/memory.h"
#include "support/random.h"
#include "support/testing.h"

namespace cuzk::gpu {

#ifdef CUZK_EMULATED
constexpr bool kEmulated = true;
#else
constexpr bool kEmulated = false;
#endif

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    const CudaCards cards = find_cuda_cards();
    if (cards.names.empty()) GTEST_SKIP() << cards.why_none;
    stream_ = std::make_unique<Stream>(Card::find(0));
  }

  const Stream& stream() const { return *stream_; }

  template <class T>
  std::vector<T> download(const Array<T>& array) const {
    std::vector<T> values(array.size());
    stream().download(values.data(), array.data(), values.size());
    return values;
  }

  ThreadPool pool;
  Random random{1};

 private:
  std::unique_ptr<Stream> stream_;
};

}  // namespace cuzk::gpu
