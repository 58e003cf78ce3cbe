#include "daemon/reload.h"

#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Reload reload_from(const std::string& running, const std::string& wanted) {
  return plan_reload(parse_config(running, "f"), parse_config(wanted, "f"));
}

TEST(Reloading, TakesTheSafeChangesAndNamesTheOthers) {
  const Reload reload =
      reload_from("daemon.allow = ['10.0.0.1']",
                  "daemon = {allow = ['10.0.0.2'], shutdown_delay = 2, shutdown_grace = '1m'}\n"
                  "logging.level = 'debug'\nsynthesis.threads = 3");
  EXPECT_THAT(reload.changed, ElementsAre("daemon.allow from [10.0.0.1] to [10.0.0.2]",
                                          "daemon.shutdown_delay from 0 s to 2 s",
                                          "daemon.shutdown_grace from 80 s to 60 s",
                                          "logging.level from info to debug"));
  EXPECT_THAT(reload.needs_restart, ElementsAre("synthesis.threads from 0 to 3"));
  EXPECT_EQ(reload.config.log_level, LogLevel::kDebug);
  EXPECT_EQ(reload.config.threads, 0);
}

TEST(Reloading, AnEmptiedFileRemovesNoGuard) {
  const Reload reload = reload_from(
      "daemon = {allow = ['10.0.0.1'], tls_cert = 'a', tls_key = 'b', tls_client_ca = 'c'}", "");
  EXPECT_THAT(reload.changed, IsEmpty());
  EXPECT_THAT(reload.needs_restart, testing::SizeIs(4));
}

TEST(Reloading, NamesAChangeOfTheLotusSectionButNoToken) {
  const std::string start = "daemon.state_dir = 's'\n";
  const std::string old = start + "lotus.miners = ['old:http://a:1']";
  EXPECT_THAT(reload_from(old, old).needs_restart, IsEmpty());
  EXPECT_THAT(reload_from(old, start + "lotus.miners = ['new:http://a:1']").needs_restart,
              ElementsAre("the token of http://a:1"));
  EXPECT_THAT(reload_from(start, old).needs_restart, ElementsAre("[lotus] from off to on"));
}

}  // namespace
}  // namespace cuzk
