// Copies bytes that a device will read next.
#pragma once

#include "base/bytes.h"

namespace cuzk {

// Whether bytes are written through the CPU's caches, or straight to memory. Both give the same
// result.
enum class Stores : uint8_t { kCached, kUncached };

// The cheaper kind for a buffer that a device has just read. A Xeon core waits long to get such
// lines back into its cache, so there a file's read takes up to twice the time with cached stores.
Stores stores_for_device();

// `to` has room for all the bytes.
void copy_bytes(uint8_t* to, ByteView from, Stores stores);

}  // namespace cuzk
