#include "base/readable.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Readable, KeepsEveryScriptAndEscapesWhatCouldMislead) {
  EXPECT_EQ(readable("\u6247\u533a-\u00e9 \U0001f600"), "\u6247\u533a-\u00e9 \U0001f600");
  EXPECT_EQ(readable("a\n\x1b\xc2\x9b\xe2\x80\x8e"), R"(a\x0a\x1b\xc2\x9b\xe2\x80\x8e)");
  EXPECT_EQ(readable("\xff\xc0\x80\xed\xa0\x80z\xe6\x89"), R"(\xff\xc0\x80\xed\xa0\x80z\xe6\x89)");
}

}  // namespace
}  // namespace cuzk
