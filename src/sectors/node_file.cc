#include "sectors/node_file.h"

#include "base/error.h"

namespace cuzk {

ReadWatch::Call::Call(ReadWatch& watch, const std::filesystem::path& file) : watch_(watch) {
  const std::lock_guard lock(watch_.mutex_);
  entry_ = watch_.files_in_use_.insert(watch_.files_in_use_.end(), file.string());
}

ReadWatch::Call::~Call() {
  const std::lock_guard lock(watch_.mutex_);
  watch_.last_file_ = std::move(*entry_);
  watch_.files_in_use_.erase(entry_);
  watch_.heard_at_ = watch_.clock_.now();
}

Milliseconds ReadWatch::heard_at() const {
  const std::lock_guard lock(mutex_);
  return heard_at_;
}

std::string ReadWatch::current_file() const {
  const std::lock_guard lock(mutex_);
  return files_in_use_.empty() ? last_file_ : files_in_use_.front();
}

std::vector<Fr> StoredNodes::scalars(const std::filesystem::path& file) const {
  std::vector<Fr> values;
  values.reserve(nodes.size());
  for (const Bytes32& node : nodes) {
    const std::optional<Fr> value = fr_from_bytes(node);
    if (!value) {
      fail(ErrorCode::kIo, file.string(), " is damaged: the node at byte ",
           (first + values.size()) * sizeof(Bytes32), " is outside the field");
    }
    values.push_back(*value);
  }
  return values;
}

void StoredNodes::fail_to_match(const std::filesystem::path& file, std::string_view parent) const {
  fail(ErrorCode::kIo, file.string(), " is damaged or belongs to another sector: its bytes ",
       first * sizeof(Bytes32), " to ", (first + nodes.size()) * sizeof(Bytes32) - 1,
       " do not hash to ", parent);
}

NodeFile::NodeFile(const std::filesystem::path& path, ReadWatch& watch) : watch_(watch) {
  const ReadWatch::Call call(watch_, path);
  bytes_ = file_.emplace(File::open(path)).size();
}

void NodeFile::require_nodes(uint64_t count) const {
  require(bytes_ >= count * sizeof(Bytes32), ErrorCode::kIo, file_->path().string(),
          " is too short: it has ", bytes_, " bytes, not ", count * sizeof(Bytes32));
}

StoredNodes NodeFile::read(uint64_t first, size_t count) const {
  StoredNodes stored{.first = first, .nodes = std::vector<Bytes32>(count)};
  const ReadWatch::Call call(watch_, file_->path());
  file_->read(first * sizeof(Bytes32),
              {reinterpret_cast<uint8_t*>(stored.nodes.data()), count * sizeof(Bytes32)});
  return stored;
}

}  // namespace cuzk
