#include "base/buffer.h"

#include <sys/mman.h>

#include "base/bytes.h"
#include "base/error.h"

namespace cuzk {

void Unmap::operator()(void* pages) const { munmap(pages, bytes); }

std::unique_ptr<void, Unmap> map_zeroed_pages(size_t bytes) {
  if (bytes == 0) return {nullptr, Unmap{0}};
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    fail(ErrorCode::kOutOfMemory, "cannot allocate ", format_bytes(bytes), " of host memory");
  }
  madvise(pages, bytes, MADV_HUGEPAGE);
  return {pages, Unmap{bytes}};
}

}  // namespace cuzk
