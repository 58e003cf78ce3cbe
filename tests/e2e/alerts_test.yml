# For `promtool test rules`: nothing fires on a healthy daemon, and each rule fires on its fault.
rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: cuzk_proof_duration_seconds_count{proof_kind="winning_post"}
        values: 0 1 2 3 4 5 6
      - series: cuzk_proof_duration_seconds_bucket{proof_kind="winning_post",le="2.5"}
        values: 0 1 2 3 3 4 5
      - {series: 'cuzk_proofs_failed{proof_kind="window_post"}', values: 0 0 0 0 1 1 1}
      - {series: 'cuzk_proofs_cancelled_total{proof_kind="winning_post"}', values: 0 0 0 0 1 1 1}
      - {series: 'cuzk_proofs_cancelled_total{proof_kind="porep_c2"}', values: 0 1 2 3 4 5 6}
      - {series: 'cuzk_key_preload_failed{circuit_id="winning-32g"}', values: 0 0 0 0 1 1 1}
      - {series: cuzk_post_calls_lost_total, values: 0 0 0 0 1 1 1}
      - {series: cuzk_faulty_sector_errors_total, values: 0 0 0 0 1 1 1}
      - {series: cuzk_lotus_skipped_sectors_total, values: 0 0 0 0 1 1 1}
      - {series: cuzk_lotus_failed_posts_total, values: 0 0 0 0 1 1 1}
      - {series: cuzk_lotus_worker_joined, values: 1 1 1 1 0 0 0}
      - {series: cuzk_partitions_redone_total, values: 0 0 0 0 1 1 1}
      - {series: cuzk_devices_lost_total, values: 0 0 0 0 1 1 1}
      - {series: 'up{job="cuzk"}', values: 1 1 1 1 0 0 0}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 3m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="CuzkWinningPostLate"}', value: 1}
          - {labels: '{alertname="CuzkPostFailed"}', value: 1}
          - {labels: '{alertname="CuzkPostAbandoned"}', value: 1}
          - {labels: '{alertname="CuzkPostCallLost"}', value: 1}
          - {labels: '{alertname="CuzkKeyNotLoaded"}', value: 1}
          - {labels: '{alertname="CuzkFaultySectors"}', value: 1}
          - {labels: '{alertname="CuzkLotusSectorsSkipped"}', value: 1}
          - {labels: '{alertname="CuzkLotusPostFailed"}', value: 1}
          - {labels: '{alertname="CuzkLotusWorkerNotJoined"}', value: 1}
          - {labels: '{alertname="CuzkVerificationFailed"}', value: 1}
          - {labels: '{alertname="CuzkDeviceLost"}', value: 1}
          - {labels: '{alertname="CuzkNoDevice"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'cuzk_circuit_required{circuit_id="wpost-32g"}', values: 1x30}
      - {series: 'cuzk_circuit_provable{circuit_id="wpost-32g"}', values: 1x9 0x20}
      - {series: 'cuzk_circuit_required{circuit_id="snap-32g"}', values: 0x30}
      - {series: 'cuzk_circuit_provable{circuit_id="snap-32g"}', values: 0x30}
      - {series: 'cuzk_key_state{circuit_id="wpost-32g",state="ready"}', values: 1x9 0x20}
      - {series: 'cuzk_key_state{circuit_id="wpost-32g",state="damaged"}', values: 0x9 1x20}
      - {series: 'cuzk_key_download_stalled{circuit_id="snap-32g"}', values: 0x9 1x20}
      - {series: 'cuzk_lotus_miner_up{miner="a"}', values: 1x9 0x20}
      - {series: 'cuzk_proof_slowdown_ratio{circuit_id="porep-32g",stage="ntt"}', values: _x10 0.15x20}
      - {series: 'cuzk_gpu_throttled{device="0",reason="power"}', values: 1x30}
      - {series: 'cuzk_gpu_throttled{device="0",reason="temperature"}', values: 0x9 1x20}
      - {series: 'cuzk_key_gone{circuit_id="porep-32g"}', values: 0x9 1x20}
      - {series: cuzk_reload_failed, values: 0x9 1x20}
      - {series: cuzk_history_jobs_lost_total, values: 0x9 1x20}
      # PoReps keep moving, while SnapDeals jobs come and are never done.
      - {series: 'cuzk_jobs_unfinished{proof_kind="porep_c2"}', values: 5x30}
      - {series: 'cuzk_proofs_completed{proof_kind="porep_c2"}', values: 0+1x30}
      - {series: 'cuzk_jobs_unfinished{proof_kind="snap_update"}', values: 0x4 2x25}
      - {series: 'cuzk_proofs_completed{proof_kind="snap_update"}', values: 7x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CuzkRequiredCircuitUnprovable"}', value: 1}
          - {labels: '{alertname="CuzkKeyDamaged"}', value: 1}
          - {labels: '{alertname="CuzkKeyGone"}', value: 1}
          - {labels: '{alertname="CuzkReloadFailed"}', value: 1}
          - {labels: '{alertname="CuzkKeyDownloadStalled"}', value: 1}
          - {labels: '{alertname="CuzkQueueNotMoving"}', value: 1}
          - {labels: '{alertname="CuzkLotusMinerLost"}', value: 1}
          - {labels: '{alertname="CuzkProofsSlower"}', value: 1}
          - {labels: '{alertname="CuzkCardThrottled"}', value: 1}
          - {labels: '{alertname="CuzkHistoryLosesJobs"}', value: 1}
