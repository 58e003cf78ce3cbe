#include "sectors/seal_records.h"

#include "base/quote.h"

namespace cuzk {
namespace {

StoreRecord read_layer_store(const JsonValue& json, size_t layer) {
  StoreRecord store{std::string(json["id"].string()), json["size"].integer(),
                    json["rows_to_discard"].integer()};
  if (store.id != layer_id(layer)) {
    json["id"].refuse("is ", quote(store.id), ", not ", quote(layer_id(layer)));
  }
  return store;
}

// t_aux is in bincode: integers have eight bytes, and a text comes after its length.
void append_store(std::string& bytes, const std::string& folder, const StoreRecord& store) {
  const auto integer = [&](uint64_t value) { bytes += as_text(little_endian(value)); };
  for (const std::string* text : {&folder, &store.id}) {
    integer(text->size());
    bytes += *text;
  }
  bytes += static_cast<char>(store.nodes.has_value());
  if (store.nodes) integer(*store.nodes);
  integer(store.rows_to_discard);
}

class StoreReader {
 public:
  explicit StoreReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t integer() { return load_little_endian<uint64_t>(as_bytes(take(8)).data()); }
  StoreRecord store() {
    take(integer());
    StoreRecord record{std::string(take(integer()))};
    if (take(1)[0] != 0) record.nodes = integer();
    record.rows_to_discard = integer();
    return record;
  }
  bool is_at_end() const { return rest_.empty(); }

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) refuse("t_aux is too short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace

PreCommit1Output read_precommit1_output(const JsonValue& json) {
  PreCommit1Output output{.comm_d = json["comm_d"].digest()};
  JsonValue labels = json["labels"];
  if (const std::optional<JsonValue> name = json.find("registered_proof")) {
    output.registered_proof = find_seal(name->string());
    if (!output.registered_proof) name->refuse(quote(name->string()), " is no known seal type");
    // Every seal type of one size has its labels under the name of the first.
    labels = labels[seal_name(*output.registered_proof % kSectorSizes.size())];
  }
  const JsonValue stores = labels["labels"];
  for (const JsonValue& store : stores.items()) {
    output.layers.push_back(read_layer_store(store, output.layers.size()));
    if (output.layers.back().nodes != output.layers[0].nodes) {
      store["size"].refuse("differs from that of the first layer");
    }
  }
  const uint64_t nodes = output.layers.empty() ? 0 : *output.layers[0].nodes;
  const std::optional<SectorLayout> layout = SectorLayout::of_nodes(nodes, output.layers.size());
  const std::optional<uint64_t> seal = output.registered_proof;
  if (!layout || (seal && *layout != SectorLayout::of(kSectorSizes[*seal % kSectorSizes.size()]))) {
    stores.refuse("has ", output.layers.size(), " layers of ", nodes, " nodes, which ",
                  seal ? "does not fit " + seal_name(*seal) : "fits no sector size");
  }
  output.layout = *layout;
  return output;
}

std::string t_aux_of(const PreCommit1Output& sector, const std::filesystem::path& cache,
                     uint32_t discarded_rows) {
  const SectorLayout& layout = sector.layout;
  std::vector<StoreRecord> stores = sector.layers;
  stores.push_back({std::string(kTreeD), 2 * layout.nodes() - 1, 0});
  stores.push_back({std::string(kTreeR), layout.file_nodes(0), discarded_rows});
  stores.push_back({std::string(kTreeC), layout.file_nodes(0), 0});
  std::string bytes(as_text(little_endian<uint64_t>(sector.layers.size())));
  for (const StoreRecord& store : stores) append_store(bytes, cache.string(), store);
  return bytes;
}

std::optional<uint64_t> discarded_rows_in_t_aux(std::string_view bytes) try {
  StoreReader reader(bytes);
  for (uint64_t layers = reader.integer(); layers > 0; --layers) reader.store();
  reader.store();
  const StoreRecord tree_r = reader.store();
  reader.store();
  if (tree_r.id != kTreeR || !reader.is_at_end()) return std::nullopt;
  return tree_r.rows_to_discard;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace cuzk
