#include "filecoin/formats/json.h"

#include "filecoin/formats/base64.h"
#include "support/random.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

std::string digest_text(const Bytes32& bytes) {
  std::string text;
  for (const uint8_t byte : bytes) text += concat(text.empty() ? "[" : ",", int{byte});
  return text + "]";
}

Bytes32 random_digest(Random& random) {
  Bytes32 bytes;
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random() % 256 >> random() % 8);
  return bytes;
}

std::unique_ptr<JsonDocument> try_parse(std::string_view text, ThreadPool* pool) {
  try {
    return std::make_unique<JsonDocument>(text, "doc", pool);
  } catch (const Error&) {
    return nullptr;
  }
}

TEST(Json, ReadsDigestsWhereverThePiecesOfTheTextEnd) {
  Random random(1);
  std::vector<Bytes32> digests(8000);
  std::string text;
  for (Bytes32& digest : digests) {
    text += (text.empty() ? "[" : ",") + digest_text(digest = random_digest(random));
  }
  text += "]";
  ThreadPool pool(3);
  const JsonDocument document(text, "doc", &pool);
  std::vector<Bytes32> found;
  for (const JsonValue& item : document.root().items(digests.size(), "digests")) {
    found.push_back(item.digest());
  }
  EXPECT_EQ(found, digests);
}

TEST(Json, ShortcutsAgreeWithThePlainParserOnAlteredText) {
  constexpr std::string_view kAlphabet = "0123456789,,[]{}\":;<\\ -.e\n\x80";
  Random random(2);
  ThreadPool pool(1);
  size_t accepted = 0;
  constexpr size_t kTrials = 5000;
  for (size_t trial = 0; trial < kTrials; ++trial) {
    const std::string digest = digest_text(random_digest(random));
    std::string text =
        concat(R"({"a":)", digest, R"(,"b" : ")", digest, R"(","c":[)", digest, ',', digest, ',',
               digest, R"(,{},"s"],"d":{},"e":true})", std::string(70, ' '));
    const char character = kAlphabet[random() % kAlphabet.size()];
    text.replace(random() % text.size(), random() % 2, random() % 2, character);
    const auto fast = try_parse(text, &pool);
    const auto plain = try_parse(text, nullptr);
    ASSERT_EQ(fast == nullptr, plain == nullptr) << text;
    if (fast == nullptr) continue;
    ASSERT_TRUE(*fast == *plain) << text;
    ++accepted;
  }
  EXPECT_GT(accepted, kTrials / 4);
  EXPECT_LT(accepted, kTrials * 3 / 4);
}

TEST(Json, LongStringsEndAtTheirFirstQuoteOrEscape) {
  ThreadPool pool(3);
  for (const size_t length : {(1 << 18) - 1, 1 << 18, 1 << 20, (3 << 20) + 77}) {
    for (const std::string_view middle : {"", "\\n"}) {
      const std::string run(length, 'x');
      const std::string text = concat(R"({"a":")", run, middle, R"(y","b":")", run, R"("})");
      EXPECT_TRUE(JsonDocument(text, "doc", &pool) == JsonDocument(text, "doc", nullptr)) << length;
    }
  }
}

TEST(Json, ErrorsNameTheValue) {
  const JsonDocument document(
      R"({"a":[{"x":1},{"x":-1,"y":"bagboea","z":{"/":"bag"},"w":[1,2],"n":null}],"d":1,"d":2})",
      "doc", nullptr);
  const JsonValue item = document.root()["a"].items(2, "items")[1];
  EXPECT_THAT([&] { item["x"].integer(); },
              Refuses("doc.a[1].x: must be an unsigned 64-bit integer, not a negative"));
  EXPECT_THAT([&] { item["y"].digest(); }, Refuses("from 0 to 255, not a CID"));
  EXPECT_THAT([&] { item["z"].digest(); }, Refuses("from 0 to 255, not a CID"));
  EXPECT_THAT([&] { item["w"].digest(); }, Refuses("not an array of 2 values"));
  EXPECT_THAT([&] { item["w"].items(3, "things"); }, Refuses("doc.a[1].w: has 2 things, not 3"));
  EXPECT_THAT([&] { item["n"]; }, Refuses("doc.a[1].n: is missing"));
  EXPECT_THAT([&] { document.root()["d"]; }, Refuses("doc: has the key \"d\" twice"));
}

TEST(Json, RefusesWhatIsNotJsonOrExceedsALimit) {
  ThreadPool pool(1);
  const auto parsing = [&](const std::string& text) {
    return [&pool, text] { JsonDocument(text, "doc", &pool); };
  };
  EXPECT_THAT(parsing(R"({"a":1)"), Refuses("doc: is not JSON at offset 6 of 6"));
  EXPECT_THAT(parsing("{} {}"), Refuses("doc: is not JSON at offset 3"));
  EXPECT_THAT(parsing(" "), Refuses("doc: is not JSON"));
  EXPECT_THAT(parsing(std::string("{}\0x", 4)), Refuses("a zero byte at offset 2"));
  EXPECT_THAT(parsing(std::string(1'000'000, '[')),
              Refuses("nested more than 64 deep at offset 64"));
  EXPECT_NO_THROW(parsing(std::string(64, '[') + std::string(64, ']'))());
  EXPECT_NO_THROW(parsing("[0.0000000001e-2147483639]")());
}

TEST(Json, TooManyValuesAreRefusedByTheNameOfTheLongestList) {
  const auto parsing = [](std::string text, std::string_view item) {
    for (size_t i = 0; i < kMaxJsonValues; ++i) text += item;
    return [text] { JsonDocument(text, "doc", nullptr); };
  };
  EXPECT_THAT(parsing(R"({"a":[1],"b\n":[[],{"c":[)", "[],"),
              Refuses(R"(doc: has more than 2000000 JSON values; doc."b\x0a"[1].c alone has at )"
                      "least 1999990 items"));
  std::string deep;
  for (size_t i = 0; i < 60; ++i) deep += concat("{\"", std::string(1000, 'k'), "\":");
  EXPECT_THAT(
      parsing(deep + "{", R"("":0,)"),
      testing::AllOf(Refuses("... alone has at least 999939 keys"),
                     testing::ThrowsMessage<Error>(testing::ResultOf(
                         [](std::string_view text) { return text.size(); }, testing::Lt(400)))));
}

TEST(Json, StringsAndSpacedDigestsKeepTheirContentsAsMoreAreRead) {
  Random random(4);
  std::vector<Bytes32> digests(300);
  std::string text = "[";
  for (size_t i = 0; i < digests.size(); ++i) {
    const std::string spaced = digest_text(digests[i] = random_digest(random)).insert(1, " ");
    text += concat(i == 0 ? "" : ",", R"(["\\\")", i, R"(\u00e9",")", i, R"(","",)", spaced, "]");
  }
  text += "]";
  const JsonDocument document(text, "doc", nullptr);
  const std::vector<JsonValue> rows = document.root().items(digests.size(), "rows");
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<JsonValue> row = rows[i].items(4, "values");
    EXPECT_EQ(row[0].string(), concat("\\\"", i, "\xc3\xa9"));
    EXPECT_EQ(row[1].string(), concat(i));
    EXPECT_EQ(row[2].string(), "");
    EXPECT_EQ(row[3].digest(), digests[i]);
  }
}

TEST(Json, EveryProperStartOfATextIsCutShort) {
  const std::string text =
      concat(R"({"a":)", digest_text({1, 20}), R"(, "b":["x\n",true,-1.5e3]})");
  ThreadPool pool(1);
  for (size_t length = 1; length < text.size(); ++length) {
    const std::string start = text.substr(0, length);
    EXPECT_THAT([&] { JsonDocument(start, "doc", &pool); }, Refuses("it is cut short")) << start;
  }
}

std::string decode(std::string_view text) {
  ThreadPool pool(2);
  Bytes bytes(base64_size(text, "field"));
  decode_base64(text, "field", bytes, pool);
  return std::string(as_text(bytes));
}

TEST(Base64, MatchesTheVectorsOfRfc4648) {
  const std::array<std::string, 7> encoded = {"",         "Zg==",     "Zm8=",    "Zm9v",
                                              "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
  for (size_t length = 0; length < encoded.size(); ++length) {
    const std::string plain("foobar", length);
    EXPECT_EQ(to_base64(as_bytes(plain)), encoded[length]);
    EXPECT_EQ(decode(encoded[length]), plain);
  }
  EXPECT_EQ(decode("+/+/"), "\xfb\xff\xbf");
}

TEST(Base64, LongTextsRoundTrip) {
  Random random(3);
  std::string plain(2'000'000, '\0');
  for (char& byte : plain) byte = static_cast<char>(random());
  EXPECT_TRUE(decode(to_base64(as_bytes(plain))) == plain);
}

TEST(Base64, ErrorsGiveTheOffset) {
  EXPECT_THAT([] { decode("Zm9vY"); }, Refuses("field: is not padded base64"));
  EXPECT_THAT([] { decode("Zm9v\nm9v"); }, Refuses(R"("\x0a" at offset 4)"));
  EXPECT_THAT([] { decode("Zg==Zm9v"); }, Refuses(R"("=" at offset 2)"));
  EXPECT_THAT([] { decode("Zm9vZ==="); }, Refuses(R"("=" at offset 5)"));
}

}  // namespace
}  // namespace cuzk
