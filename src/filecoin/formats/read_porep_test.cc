#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/prettywriter.h>

#include "filecoin/formats/json.h"
#include "filecoin/samples/sample.h"
#include "filecoin/statement.h"
#include "support/random.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string repeated_digest(int byte) {
  std::string text;
  for (int i = 0; i < 32; ++i) text += concat(i == 0 ? "[" : ",", byte);
  return text + "]";
}

class ReadPorep : public testing::Test {
 protected:
  ReadPorep() { inner_ = request_.phase1; }

  Statement read() { return read_statement(request_, pool_); }

  Statement read(const std::string& inner) {
    request_.phase1 = inner;
    return read();
  }

  // The inner JSON, indented, with the value at a JSON pointer replaced or, by "", removed.
  std::string with(const std::string& pointer, const std::string& json) const {
    rapidjson::Document document;
    document.Parse(inner_.c_str());
    rapidjson::Document value(&document.GetAllocator());
    if (json.empty()) {
      EXPECT_TRUE(rapidjson::Pointer(pointer.c_str()).Erase(document)) << pointer;
    } else {
      rapidjson::Pointer(pointer.c_str()).Set(document, value.Parse(json.c_str()).Move());
    }
    rapidjson::StringBuffer text;
    rapidjson::PrettyWriter writer(text);
    document.Accept(writer);
    return text.GetString();
  }

  ThreadPool pool_{2};
  Request request_ = make_sample({ProofKind::kPorep, SectorSize::k2KiB}, {}, pool_);
  std::string inner_;
};

TEST_F(ReadPorep, PathsOpenTheNodesThatThePublicInputsName) {
  const Statement statement = read();
  const auto& input = std::get<PorepInput>(statement.input);
  std::vector<Fr> opened = {input.replica_id, input.comm_d, input.comm_r};
  for (const PorepChallenge& challenge : input.partitions.at(0)) {
    opened.push_back(Fr::from(challenge.data.index));
    for (const ColumnOpening& parent : challenge.parents)
      opened.push_back(Fr::from(parent.path.index));
    for (const MerklePath* path : {&challenge.data, &challenge.replica, &challenge.column}) {
      opened.push_back(Fr::from(path->index));
    }
  }
  EXPECT_EQ(opened.size(), 39);
  EXPECT_THAT(statement.public_inputs, ElementsAre(opened));
  EXPECT_THAT(statement.notes, testing::IsEmpty());
}

TEST_F(ReadPorep, LayoutKeyOrderAndUnknownKeysDoNotMatter) {
  const auto expected = read().public_inputs;
  const size_t commitments = inner_.find(R"(,"comm_r":)");
  const std::string reordered =
      concat("{", inner_.substr(commitments + 1, inner_.size() - commitments - 2), ",",
             inner_.substr(1, commitments - 1), "}");
  EXPECT_EQ(read(reordered).public_inputs, expected);

  const std::string indented =
      with("/vanilla_proofs/StackedDrg2KiBV1/0/1/unknown", R"({"root":[1.5,"\"",null]})");
  EXPECT_EQ(read(indented).public_inputs, expected);

  std::string windows = "\xef\xbb\xbf";
  for (const char character : indented)
    windows += character == '\n' ? "\r\n" : std::string(1, character);
  EXPECT_EQ(read(windows).public_inputs, expected);
}

TEST_F(ReadPorep, TheTypeInsideTheInputDecides) {
  request_.registered_proof = 99;
  request_.sector_size = uint64_t{32} << 30;
  const Statement statement = read();
  EXPECT_EQ(statement.id.size, SectorSize::k2KiB);
  EXPECT_THAT(statement.notes, ElementsAre(HasSubstr("registered_proof is 99"),
                                           HasSubstr("sector_size is 34359738368")));
}

TEST_F(ReadPorep, AnotherMinerOrSectorIsRefused) {
  const Request good = request_;
  request_.miner_id = 7;
  EXPECT_THAT([&] { read(); }, Refuses("replica_id: does not follow from miner_id 7"));
  request_ = good;
  request_.sector_number = 8;
  EXPECT_THAT([&] { read(); }, Refuses("sector_number 8"));
}

TEST_F(ReadPorep, EachBadFieldIsNamed) {
  const std::string list = "/vanilla_proofs/StackedDrg2KiBV1";
  const std::string second = list + "/0/1/";
  const std::string columns = second + "replica_column_proofs/";
  const std::string level = second + "comm_r_last_proof/data/Single/path/path/1";
  const std::string other = repeated_digest(1);
  const std::vector<std::array<std::string, 3>> cases = {
      {"/registered_proof", R"("Nope\n")", R"(registered_proof: "Nope\x0a" is no known seal)"},
      {"/registered_proof", R"("StackedDrg2KiBV1_2_Feat_NonInteractivePoRep")", "non-interactive"},
      {"/registered_proof", R"("StackedDrg2KiBV1")", "replica_id: does not follow"},
      {"/ticket", other, "replica_id: does not follow"},
      {"/comm_d", other, "replica_id: does not follow"},
      {"/comm_r", other, "comm_r: is not the hash of the roots"},
      {"/comm_r", R"("bagboea4b5abc")",
       "comm_r: must be an array of 32 numbers from 0 to 255, not a CID"},
      {"/comm_r", repeated_digest(255), "comm_r: is outside the field"},
      {"/comm_r", repeated_digest(256), "not an array of 32 other values"},
      {"/comm_r", repeated_digest(0), "comm_r: is all zeros"},
      {"/seed", repeated_digest(0), "seed: is all zeros"},
      {"/seed", other, "but the seed challenges node"},
      {list, "", "vanilla_proofs.StackedDrg2KiBV1: is missing"},
      {list, "[]", "StackedDrg2KiBV1: has 0 partitions, not 1"},
      {list + "/0/-", "{}", "StackedDrg2KiBV1[0]: has 3 challenges, not 2"},
      {second + "comm_d_proofs/data/Sub", "{}", "[0][1].comm_d_proofs.data: holds a Sub path"},
      {second + "comm_r_last_proof/data/Single/root", other, "comm_r_last_proof: has another root"},
      {columns + "c_x/inclusion_proof/data/Single/root", other, "c_x: has another root"},
      {level, "", "Single.path.path: has 1 levels, not 2"},
      {level + "/index", "8", "path[1].index: is 8, not below 8"},
      {level + "/hashes/6", "", "path[1].hashes: has 6 siblings, not 7"},
      {level + "/hashes/6", repeated_digest(255), "path[1].hashes[6]: is outside the field"},
      {columns + "exp_parents/7", "", "exp_parents: has 7 parents, not 8"},
      {columns + "drg_parents/2/column/rows/0", "", "drg_parents[2].column.rows: has 1 layers"},
      {second + "labeling_proofs/0/node", "0", "labeling_proofs[0].node: is 0, but the seed"},
      {second + "encoding_proof/parents/0", "", "encoding_proof.parents: has 36 labels, not 37"}};
  for (const auto& test : cases) {
    EXPECT_THAT([&] { read(with(test[0], test[1])); }, Refuses(test[2])) << test[0];
  }
}

TEST_F(ReadPorep, AParentOutsideTheGraphIsRefused) {
  const uint64_t parent = std::get<PorepInput>(read().input).partitions[0][0].parents[6].path.index;
  const std::string altered = with(
      "/vanilla_proofs/StackedDrg2KiBV1/0/0/replica_column_proofs/exp_parents/0/inclusion_proof"
      "/data/Single/path/path/0/index",
      concat(parent % 8 ^ 1));
  EXPECT_THAT([&] { read(altered); },
              Refuses(concat("exp_parents[0].inclusion_proof: opens node ", parent ^ 1,
                             ", but the seal type's graph has parent ", parent)));
}

}  // namespace
}  // namespace cuzk
