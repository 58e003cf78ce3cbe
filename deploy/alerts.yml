# Prometheus alert rules. They expect the daemons to be scraped as the job "cuzk".
groups:
  - name: cuzk
    rules:
      - alert: CuzkWinningPostLate
        expr: >
          increase(cuzk_proof_duration_seconds_count{proof_kind="winning_post"}[10m])
          > ignoring (le)
          increase(cuzk_proof_duration_seconds_bucket{proof_kind="winning_post",le="2.5"}[10m])
        labels: {severity: critical}
        annotations:
          summary: A WinningPoSt took over 2.5 s. Look at its stages in the log.
      - alert: CuzkPostFailed
        expr: increase(cuzk_proofs_failed{proof_kind=~"winning_post|window_post"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A PoSt failed. The status page has the cause.
      - alert: CuzkPostAbandoned
        expr: increase(cuzk_proofs_cancelled_total{proof_kind=~"winning_post|window_post"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A PoSt's caller stopped waiting for it. The log says how long it had taken.
      - alert: CuzkPostCallLost
        expr: increase(cuzk_post_calls_lost_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A call for a PoSt was refused, or its caller left. The status page has the cause.
      - alert: CuzkKeyNotLoaded
        expr: cuzk_key_preload_failed > 0
        labels: {severity: critical}
        annotations:
          summary: A WinningPoSt key, or one of srs.preload, cannot be loaded. The log says why.
      - alert: CuzkRequiredCircuitUnprovable
        expr: cuzk_circuit_required == 1 and cuzk_circuit_provable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A circuit of srs.require has no usable key or no device. /status says why.
      - alert: CuzkKeyDamaged
        expr: cuzk_key_state{state="damaged"} == 1
        labels: {severity: critical}
        annotations:
          summary: A key in the folder cannot be used, so its jobs fail. /status says why.
      - alert: CuzkKeyGone
        expr: cuzk_key_gone == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A key that has been in use is no longer in the folder. `cuzk keys fetch` gets it again.
      - alert: CuzkReloadFailed
        expr: cuzk_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: The settings could not be reloaded, so a restart may fail too. The status page says why.
      - alert: CuzkKeyDownloadStalled
        expr: cuzk_key_download_stalled == 1
        labels: {severity: warning}
        annotations:
          summary: A key's download has stopped before its end. Its jobs wait until it is resumed.
      - alert: CuzkQueueNotMoving
        expr: cuzk_jobs_unfinished > 0 and increase(cuzk_proofs_completed[10m]) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Jobs of one kind have been there for ten minutes, and none has completed.
      - alert: CuzkLotusMinerLost
        expr: cuzk_lotus_miner_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A Lotus miner does not answer. The status page says why.
      - alert: CuzkFaultySectors
        expr: increase(cuzk_faulty_sector_errors_total[30m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A PoSt had faulty sectors. The log and the status page list them.
      - alert: CuzkLotusSectorsSkipped
        expr: increase(cuzk_lotus_skipped_sectors_total[30m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Sectors were left out of a Lotus miner's WindowPoSt. The log says why.
      - alert: CuzkLotusPostFailed
        expr: increase(cuzk_lotus_failed_posts_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A Lotus miner's PoSt failed, perhaps for want of its sector. The log says why.
      - alert: CuzkLotusWorkerNotJoined
        expr: cuzk_lotus_worker_joined == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A Lotus miner is without one of the daemon's workers. The status page says why.
      - alert: CuzkVerificationFailed
        expr: increase(cuzk_partitions_redone_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A partition's proof did not verify. A key is damaged, or a card makes errors.
      - alert: CuzkProofsSlower
        expr: cuzk_proof_slowdown_ratio > 0
        labels: {severity: warning}
        annotations:
          summary: A circuit's proofs have become slower. The status page says what changed with them.
      # A card that works hard is often at its power limit, so that reason raises no alert.
      - alert: CuzkCardThrottled
        expr: avg_over_time(cuzk_gpu_throttled{reason!="power"}[10m]) > 0.25
        labels: {severity: warning}
        annotations:
          summary: A card often lowers its clock. Check its cooling and its power supply.
      - alert: CuzkHistoryLosesJobs
        expr: increase(cuzk_history_jobs_lost_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Ended jobs are missing from the history. Check the disk of daemon.state_dir.
      - alert: CuzkDeviceLost
        expr: cuzk_devices_lost_total > 0
        labels: {severity: critical}
        annotations:
          summary: A device has left service until the daemon is restarted.
      # The daemon exits when it loses its last device, perhaps before it is scraped again.
      - alert: CuzkNoDevice
        expr: up{job="cuzk"} == 0 or cuzk_gpu_workers == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon is down, or has no device in service.
