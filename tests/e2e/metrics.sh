# The metrics, and the alert rules and the dashboard that use them. `run` has the helpers and sets
# the variables.
# shellcheck shell=bash disable=SC2154

# Only a daemon that has a miner gives the cuzk_lotus_ metrics. Another daemon's status port stands
# in for a miner that does not answer.
start_daemon_with_every_metric() {
  start_daemon_with_page --listen 127.0.0.1:0
  mv daemon.log other.log
  printf '%s\n' 'daemon.state_dir = "state"' 'lotus.listen = "127.0.0.1:0"' \
    "lotus.miners = ['token:http://$page']" >> cuzk.toml
  start_daemon_with_page
}

# names_only_metrics FILE: each name in the file is that of a metric in `scraped`. The metrics of
# cards and of slowdowns have no samples here, so their declarations count too.
names_only_metrics() {
  local name
  grep -oE '\bcuzk_[a-z_]+' "$1" | while read -r name; do
    grep -qE "^(# TYPE )?${name}[{ ]" scraped || fail "$1 names $name, which is no metric"
  done
}

test_the_metrics_the_alert_rules_and_the_dashboard_pass_promtool() {
  needs curl jq promtool
  start_daemon_with_every_metric
  cuzk-bench sample winning 2KiB -o request.pb
  expect 0 COMPLETED bench single --request request.pb
  # A job reaches the metrics before the log, but may reach both after its answer.
  await_log 'job 1 completed'
  get /metrics > scraped
  promtool check metrics < scraped
  promtool test rules "$root/tests/e2e/alerts_test.yml"
  names_only_metrics "$root/deploy/alerts.yml"
  expect 0 . grep 'proof_duration_seconds_bucket{proof_kind="winning_post",le="2.5"}' scraped

  # Each query becomes a recording rule, with the times that Grafana would fill in.
  local dashboard=$root/deploy/dashboard.json label
  jq '[.panels[].targets[]?.expr | gsub("\\$__(range|rate_interval)"; "5m")] | to_entries |
    {groups: [{name: "dashboard", rules: map({record: "query\(.key)", expr: .value})}]}' \
    "$dashboard" > rules.json
  expect 0 "SUCCESS: $(grep -c '"expr"' "$dashboard") rules" promtool check rules rules.json
  names_only_metrics "$dashboard"
  for label in $(jq -r '.templating.list[] | select(.name == "kind").query | gsub(","; " ")' "$dashboard"); do
    expect 0 . grep -m 1 "proof_kind=\"$label\"" scraped
  done
}
