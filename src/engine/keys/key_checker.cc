#include "engine/keys/key_checker.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/buffer.h"
#include "base/hash.h"
#include "engine/crew.h"
#include "filecoin/published_keys.h"
#include "math/point_encoding.h"

namespace cuzk {
namespace {

// Reads a file from start to end, straight from the disk.
class DirectReader {
 public:
  DirectReader(const std::filesystem::path& path, const std::function<void()>& before_reading)
      : path_(path),
        before_reading_(before_reading),
        descriptor_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_to("open");
    // A file system that refuses this, such as tmpfs, has no page cache to spare.
    fcntl(descriptor_, F_SETFL, O_DIRECT);
  }
  DirectReader(const DirectReader&) = delete;
  DirectReader& operator=(const DirectReader&) = delete;
  ~DirectReader() { close(descriptor_); }

  // Returns the next bytes, up to `most` of them. It returns none only at the end of the file.
  ByteView next(size_t most = SIZE_MAX) {
    if (unread_.empty()) {
      before_reading_();
      const ssize_t count = read(descriptor_, &buffer_[0], buffer_.size());
      if (count < 0) fail_to("read");
      unread_ = ByteView(&buffer_[0], static_cast<size_t>(count));
    }
    const ByteView taken = unread_.first(std::min(most, unread_.size()));
    unread_ = unread_.subspan(taken.size());
    return taken;
  }

  // Returns false if the file ends first.
  bool fill(std::span<uint8_t> bytes) {
    while (!bytes.empty()) {
      const ByteView piece = next(bytes.size());
      if (piece.empty()) return false;
      std::memcpy(bytes.data(), piece.data(), piece.size());
      bytes = bytes.subspan(piece.size());
    }
    return true;
  }

 private:
  [[noreturn]] void fail_to(const char* verb) const {
    const std::string cause = std::generic_category().message(errno);
    fail(ErrorCode::kIo, "cannot ", verb, ' ', path_.string(), ": ", cause);
  }

  const std::filesystem::path& path_;
  const std::function<void()>& before_reading_;
  Buffer<uint8_t> buffer_{size_t{1} << 22};  // It starts at a page, as direct reads need.
  const int descriptor_;
  ByteView unread_;
};

// Reads a count, and that many points.
template <class F>
std::optional<std::string> fault_in_list(DirectReader& reader, const char* name) {
  std::array<uint8_t, KeyLayout::kCountBytes> count{};
  if (!reader.fill(count)) return concat("it ends before ", name);
  Affine<F> point;
  for (size_t i = 0; i < load_big_endian<uint32_t>(count.data()); ++i) {
    if (!reader.fill(bytes_of(std::span(&point, 1)))) return concat("it ends inside ", name);
    if (!decode_in_place(point)) {
      return concat("entry ", i, " of ", name, " is not a point of the curve");
    }
  }
  return std::nullopt;
}

// The fixed points are passed over, since the KeyFolder compares them with the `.vk` file.
std::optional<std::string> fault_in_points(DirectReader& reader) {
  std::array<uint8_t, KeyLayout::kFixedBytes> fixed{};
  reader.fill(fixed);
  for (const char* name : {"IC", "H", "L", "A", "B in G1"}) {
    if (auto fault = fault_in_list<Fp>(reader, name)) return fault;
  }
  return fault_in_list<Fp2>(reader, "B in G2");
}

std::optional<std::string> fault_in_digest(DirectReader& reader, std::string_view published) {
  const auto hash = blake2b512_of_pieces([&] { return reader.next(); });
  const std::string digest = to_hex(ByteView(hash).first(published.size() / 2));
  if (digest == published) return std::nullopt;
  return concat("its digest is ", digest, ", not the published ", published);
}

}  // namespace

std::optional<std::string> fault_in_contents(const std::filesystem::path& params,
                                             std::optional<std::string_view> digest,
                                             const std::function<void()>& before_reading) {
  DirectReader reader(params, before_reading);
  const auto fault = digest ? fault_in_digest(reader, *digest) : fault_in_points(reader);
  return fault ? std::optional(params.string() + " is damaged: " + *fault) : std::nullopt;
}

bool KeyChecker::is_due(CircuitId id, const KeyFiles& files) const {
  if (files.state != KeyState::kReady) return false;
  if (!class_of(id.kind).has_deadline && !folder_.is_required(id)) {
    return false;
  }
  const std::lock_guard lock(mutex_);
  const auto found = verdicts_.find(id);
  return found == verdicts_.end() || found->second.stamp != files.stamp ||
         found->second.holds_until <= clock_.now();
}

std::optional<std::string> KeyChecker::check_if_due(CircuitId id,
                                                    const std::function<void()>& before_reading) {
  const KeyFiles files = folder_.last_look(id);
  if (!is_due(id, files)) return std::nullopt;
  Verdict verdict{files.stamp};
  const Milliseconds start = clock_.now();
  const std::optional<Error> failure = failure_of([&] {
    const auto paths = key_files_of(folder_.options(), id);
    std::optional<std::string_view> digest;
    if (is_published_vk(id, as_bytes(read_vk_bytes(paths[0])))) {
      digest = published_key(id).params_digest;
    }
    verdict.fault = fault_in_contents(paths[1], digest, before_reading);
  });
  if (failure) {
    // A bad block near the end of a large key must not keep its disk busy for ever.
    const Milliseconds end = clock_.now();
    verdict.holds_until = end + std::max<Milliseconds>(kPauseAfterFailure, 20 * (end - start));
    if (failure->code() != ErrorCode::kCancelled) verdict.why_unread = failure->what();
  }
  // A file that was written to meanwhile may have been read half old and half new.
  if (verdict.fault && folder_.look(id).stamp != files.stamp) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const Verdict last = std::exchange(verdicts_[id], verdict);
  if (verdict.why_unread.empty() || verdict.why_unread == last.why_unread) return verdict.fault;
  return "its contents could not be checked, and will be tried again: " + verdict.why_unread;
}

std::optional<std::string> KeyChecker::fault_of(CircuitId id, const KeyStamp& stamp) const {
  const std::lock_guard lock(mutex_);
  const auto found = verdicts_.find(id);
  return found != verdicts_.end() && found->second.stamp == stamp ? found->second.fault
                                                                  : std::nullopt;
}

}  // namespace cuzk
