#include "cuzk/key_sources.h"

#include <algorithm>

#include "filecoin/published_keys.h"

namespace cuzk {
namespace {

using enum ProofKind;
using enum SectorSize;

struct Source {
  uint64_t bytes;
  const char* cid;
};

struct Sources {
  CircuitId id;
  Source vk;
  Source params;
};

// The CIDs are from parameters.json of rust-fil-proofs 19.1.0. The lengths are those that
// `cuzk circuit` prints, which takes seconds for a large circuit.
constexpr std::array<Sources, kProofKinds.size() * kSectorSizes.size()> kSources = {{
    {{kPorep, k2KiB},
     {4708, "QmamahpFCstMUqHi2qGtVoDnRrsXhid86qsfvoyCTKJqHr"},
     {1114707768, "QmWceMgnWYLopMuM4AoGMvGEau7tNe5UK83XFjH5V9B17h"}},
    {{kPorep, k8MiB},
     {4708, "QmYCuipFyvVW1GojdMrjK1JnMobXtT4zRCZs1CGxjizs99"},
     {1429027896, "QmPXAPPuQtuQz7Zz3MHMAMEtsYwqM1o9H1csPLeiMUQwZH"}},
    {{kPorep, k512MiB},
     {4708, "QmWionkqH2B6TXivzBSQeSyBxojaiAFbzhjtwYRrfwd8nH"},
     {1988841144, "QmYBpTt7LWNAWr1JXThV5VxX7wsQFLd1PHrGYVbrU1EZjC"}},
    {{kPorep, k32GiB},
     {32356, "Qmf93EMrADXAK6CyiSfE8xx45fkMfR3uzKEPCvZC1n2kzb"},
     {47373928632, "QmengpM684XLQfG8754ToonszgEg2bQeAGUan5uXTHUQzJ"}},
    {{kPorep, k64GiB},
     {32356, "QmehSmC6BhrgRZakPDta2ewoH9nosNzdjCqQRXsNFNUkLN"},
     {47624967288, "QmS7ye6Ri2MfFzCkcUJ7FQ6zxDKuJ6J6B8k5PN7wzSR9sX"}},
    {{kSnap, k2KiB},
     {1348, "QmaQsTLL3nc5dw6wAvaioJSBfd1jhQrA2o6ucFf7XeV74P"},
     {655789464, "QmYM6Hg7mjmvA3ZHTsqkss1fkdyDju5dDmLiBZGJ5pz9y9"}},
    {{kSnap, k8MiB},
     {1348, "QmdcpKUQvHM8RFRVKbk1yHfEqMcBzhtFWKRp9SNEmWq37i"},
     {4268165208, "QmQiT4qBGodrVNEgVTDXxBNDdPbaD8Ag7Sx3ZTq1zHX79S"}},
    {{kSnap, k512MiB},
     {1348, "QmUa7f9JtJMsqJJ3s3ZXk6WyF4xJLE8FiqYskZGgk8GCDv"},
     {21741422712, "Qma5WL6abSqYg9uUQAZ3EHS286bsNsha7oAGsJBD48Bq2q"}},
    {{kSnap, k32GiB},
     {1348, "QmdFFUe1gcz9MMHc6YW8aoV48w4ckvcERjt7PkydQAMfCN"},
     {34453501368, "QmNPc75iEfcahCwNKdqnWLtxnjspUGGR4iscjiz3wP3RtS"}},
    {{kSnap, k64GiB},
     {1348, "Qmd794Jty7k26XJ8Eg4NDEks65Qk8G4GVfGkwqvymv8HAg"},
     {35507495352, "QmUB6xTVjzBQGuDNeyJMrrJ1byk58vhPm8eY2Lv9pgwanp"}},
    {{kWindow, k2KiB},
     {3076, "QmcS5JZs8X3TdtkEBpHAdUYjdNDqcL7fWQFtQz69mpnu2X"},
     {11501496, "QmVxjFRyhmyQaZEtCh7nk2abc7LhFkzhnRX4rcHqCCpikR"}},
    {{kWindow, k8MiB},
     {3076, "QmUiVYCQUgr6Y13pZFr8acWpSM4xvTXUdcvGmxyuHbKhsc"},
     {30859704, "QmdNEL2RtqL52GQNuj8uz6mVj5Z34NVnbaJ1yMyh1oXtBx"}},
    {{kWindow, k512MiB},
     {3076, "QmfCeddjFpWtavzfEzZpJfzSajGNwfL4RjFXWAvA9TSnTV"},
     {45257400, "QmUiRx71uxfmUE8V3H9sWAsAXoM88KR4eo1ByvvcFNeTLR"}},
    {{kWindow, k32GiB},
     {2481508, "QmR9i9KL3vhhAqTBGj1bPPC7LvkptxrH9RvxJxLN1vvsBE"},
     {60780374232, "QmaUmfcJt6pozn8ndq1JVBzLRjRJdHMTPd4foa8iw5sjBZ"}},
    {{kWindow, k64GiB},
     {2429764, "QmWV8rqZLxs1oQN9jxNWmnT1YdgLwCcscv94VARrhHf1T7"},
     {62556733560, "QmeAN4vuANhXsF8xP2Lx5j2L6yMSdogLzpcvqCJThRGK1V"}},
    {{kWinning, k2KiB},
     {13636, "QmSTCXF2ipGA3f6muVo6kHc2URSx6PzZxGUqu7uykaH5KU"},
     {47299128, "QmcSTqDcFVLGGVYz1njhUZ7B6fkKtBumsLUwx4nkh22TzS"}},
    {{kWinning, k8MiB},
     {13636, "QmbmUMa3TbbW3X5kFhExs6WgC4KeWT18YivaVmXDkB6ANG"},
     {113383224, "QmU9SBzJNrcjRFDiFc4GcApqdApN6z9X7MpUr66mJ2kAJP"}},
    {{kWinning, k512MiB},
     {13636, "QmfA31fbCWojSmhSGvvfxmxaYCpMoXP95zEQ9sLvBGHNaN"},
     {165299640, "QmVgCsJFRXKLuuUhT3aMYwKVGNA9rDeR6DCrs7cAe8riBT"}},
    {{kWinning, k32GiB},
     {13636, "QmZCvxKcKP97vDAk8Nxs9R1fWtqpjQrAhhfXPoCi1nkDoF"},
     {192050232, "Qmdtczp7p4wrbDofmHdGhiixn9irAcN77mV9AEHZBaTt1i"}},
    {{kWinning, k64GiB},
     {13636, "QmbfQjPD7EpzjhWGmvWAsyN2mAZ4PcYhsf3ujuhU9CSuBm"},
     {200014584, "QmVkrXc1SLcpgcudK5J25HH93QvR9tNsVhVTYHm5UymXAz"}},
}};

}  // namespace

WantedKey wanted_key(CircuitId id) {
  const Sources& sources = *std::ranges::find(kSources, id, &Sources::id);
  const PublishedKey& key = published_key(id);
  return {name_of(id),
          {key_stem(id) + ".vk", sources.vk.cid, std::string(key.vk_digest), sources.vk.bytes},
          {key_stem(id) + ".params", sources.params.cid, std::string(key.params_digest),
           sources.params.bytes}};
}

// Lotus and Forest use the first two. Curio uses the third, which now redirects to the first.
std::vector<std::string> public_gateways() {
  return {"https://filecoin-proofs.chainsafe.dev/ipfs/", "https://vault.ezpdpz.net/ipfs/",
          "https://proofs.filecoin.io/ipfs/"};
}

}  // namespace cuzk
