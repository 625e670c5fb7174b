# For `promtool test rules`. Each series has a value a minute, and `_` is a missed scrape.
rule_files: [../../../deploy/alerts.yml]

tests:
  - name: a lost GPU at once, and a hung one after two minutes
    interval: 1m
    input_series:
      - {series: 'gwatt_gpu_state{instance="a", gpu="0", state="ok"}', values: 1x10}
      - {series: 'gwatt_gpu_state{instance="a", gpu="1", state="lost"}', values: 0 1x9}
      - {series: 'gwatt_gpu_state{instance="a", gpu="2", state="stalled"}', values: 0 1x9}
      - {series: 'gwatt_gpu_state{instance="a", gpu="3", state="stalled"}', values: 0 1 1 0x7}
      - {series: 'gwatt_gpu_state{instance="a", gpu="4", state="asleep"}', values: 1x10}
      - {series: 'gwatt_sample_fresh{instance="a"}', values: 1x10}
      - {series: 'gwatt_gpu_state{instance="stuck", gpu="0", state="stalled"}', values: 1x10}
      - {series: 'gwatt_sample_fresh{instance="stuck"}', values: 0x10}
    alert_rule_test:
      - {alertname: GpuLost, eval_time: 0m}
      - alertname: GpuLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 1, state: lost, severity: critical}
            exp_annotations: {summary: GPU 1 of a is lost. Drain the node.}
      - {alertname: GpuStalled, eval_time: 2m}
      - alertname: GpuStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 2, state: stalled, severity: critical}
            exp_annotations: {summary: The driver does not answer for GPU 2 of a.}

  - name: GPUs that are not listed, also after a restart, but not a lost one twice
    interval: 1m
    input_series:
      - {series: 'gwatt_gpus_expected{instance="restarted"}', values: 2 2 1x20}
      - {series: 'gwatt_gpu_state{instance="restarted", gpu="0", uuid="A", state="ok"}', values: 1x22}
      - {series: 'gwatt_gpu_state{instance="restarted", gpu="1", uuid="B", state="ok"}', values: 1 1 stale}
      - {series: 'gwatt_gpus_expected{instance="driverless"}', values: 8x22}
      - {series: 'gwatt_gpus_expected{instance="lost"}', values: 1x22}
      - {series: 'gwatt_gpu_state{instance="lost", gpu="0", uuid="C", state="ok"}', values: 0x22}
      - {series: 'gwatt_gpu_state{instance="lost", gpu="0", uuid="C", state="lost"}', values: 1x22}
      - {series: 'gwatt_gpus_expected{instance="retired"}', values: 8 stale}
      - {series: 'gwatt_gpus_expected{instance="relabelled"}', values: 2 2 stale}
      - {series: 'gwatt_gpus_expected{instance="relabelled", rack="7"}', values: _ _ 1x20}
      - {series: 'gwatt_gpu_state{instance="relabelled", rack="7", gpu="0", state="ok"}', values: _ _ 1x20}
    alert_rule_test:
      - {alertname: GpuMissing, eval_time: 4m}
      - alertname: GpuMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: restarted, severity: critical}
            exp_annotations: {summary: restarted lacks 1 of its GPUs.}
          - exp_labels: {instance: driverless, severity: critical}
            exp_annotations: {summary: driverless lacks 8 of its GPUs.}
          - exp_labels: {instance: relabelled, rack: 7, severity: critical}
            exp_annotations: {summary: relabelled lacks 1 of its GPUs.}

  - name: a program's Xid for a quarter of an hour, but not that of a Ctrl+C
    interval: 1m
    input_series:
      - series: 'gwatt_gpu_xid_last_seen_timestamp_seconds{instance="a", gpu="0", xid="45", fault="harmless"}'
        values: _ _ 100x40
      - series: 'gwatt_gpu_xid_last_seen_timestamp_seconds{instance="a", gpu="1", xid="13", fault="program"}'
        values: _ _ 100x40
    alert_rule_test:
      - alertname: GpuProgramXid
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 1, xid: 13, fault: program, severity: info}
            exp_annotations: {summary: A program on GPU 1 of a caused Xid 13.}
      - {alertname: GpuProgramXid, eval_time: 17m}

  - name: each action until it is taken, but not twice for a lost GPU, nor for a brief warning
    interval: 1m
    input_series:
      - {series: 'gwatt_gpu_health{instance="a", gpu="0", status="fail", action="reset_gpu", reason="r"}', values: _ 1x600 stale}
      - {series: 'gwatt_gpu_health{instance="a", gpu="1", status="fail", action="reboot", reason="b"}', values: _ 1x9}
      - {series: 'gwatt_gpu_health{instance="a", gpu="2", status="fail", action="reboot", reason="lost"}', values: _ 1x9}
      - {series: 'gwatt_gpu_state{instance="a", gpu="2", state="lost"}', values: 0 1x9}
      - {series: 'gwatt_gpu_health{instance="a", gpu="3", status="fail", action="inspect", reason="i"}', values: _ 1x9}
      - {series: 'gwatt_gpu_health{instance="a", gpu="4", status="warn", action="reset_gpu", reason="w"}', values: _ 1x9}
      - {series: 'gwatt_gpu_health{instance="a", gpu="5", status="warn", action="inspect", reason="w"}', values: _ 1 1 stale}
      - {series: 'gwatt_gpu_health{instance="a", gpu="6", status="ok", action="restart_job", reason="p"}', values: 1x9}
      - {series: 'gwatt_gpu_state{instance="a", gpu="7", state="unreadable"}', values: 0 1x9}
    alert_rule_test:
      - {alertname: GpuNeedsReset, eval_time: 0m}
      - alertname: GpuNeedsReset
        eval_time: 1m
        exp_alerts: &reset
          - exp_labels: {instance: a, gpu: 0, status: fail, action: reset_gpu, reason: r, severity: critical}
            exp_annotations: {summary: "GPU 0 of a needs a reset: r."}
      - {alertname: GpuNeedsReset, eval_time: 600m, exp_alerts: *reset}
      - {alertname: GpuNeedsReset, eval_time: 603m}
      - {alertname: GpuNeedsReboot, eval_time: 0m}
      - alertname: GpuNeedsReboot
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 1, status: fail, action: reboot, reason: b, severity: critical}
            exp_annotations: {summary: "a needs a reboot for GPU 1: b."}
      - {alertname: GpuNeedsInspection, eval_time: 0m}
      - alertname: GpuNeedsInspection
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 3, status: fail, action: inspect, reason: i, severity: critical}
            exp_annotations: {summary: "GPU 3 of a needs inspection: i."}
      - {alertname: GpuDegraded, eval_time: 5m}
      - alertname: GpuDegraded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 4, status: warn, action: reset_gpu, reason: w, severity: warning}
            exp_annotations: {summary: "GPU 4 of a still works, but: w."}
      - {alertname: GpuUnreadable, eval_time: 2m}
      - alertname: GpuUnreadable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 7, state: unreadable, severity: critical}
            exp_annotations: {summary: The driver refuses every call for GPU 7 of a.}

  - name: lasting heat and the brake, but not the power cap, a little heat, or a hot minute
    interval: 1m
    input_series:
      - {series: 'gwatt_gpu_throttled_seconds_total{instance="a", gpu="0", cause="sw_thermal"}', values: 0+30x20}
      - {series: 'gwatt_gpu_throttled_seconds_total{instance="a", gpu="1", cause="power_brake"}', values: 0+60x20}
      - {series: 'gwatt_gpu_throttled_seconds_total{instance="a", gpu="2", cause="power_cap"}', values: 0+60x20}
      - {series: 'gwatt_gpu_throttled_seconds_total{instance="a", gpu="3", cause="sw_thermal"}', values: 0+3x20}
      - {series: 'gwatt_gpu_throttled_seconds_total{instance="a", gpu="4", cause="hw_thermal"}', values: 0x11 60x8}
    alert_rule_test:
      - {alertname: GpuThrottled, eval_time: 9m}
      - alertname: GpuThrottled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 0, cause: sw_thermal, severity: warning}
            exp_annotations: {summary: "GPU 0 of a is slowed by sw_thermal, 50% of the time."}
          - exp_labels: {instance: a, gpu: 1, cause: power_brake, severity: warning}
            exp_annotations: {summary: "GPU 1 of a is slowed by power_brake, 100% of the time."}

  - name: an idle hour, but not a display server's, nor one with work in it
    interval: 1m
    input_series:
      - {series: 'gwatt_tenant_idle_seconds{instance="a", gpu="0", user="ada", slurm_job="7"}', values: 0+60x70}
      - {series: 'gwatt_tenant_idle_seconds{instance="a", gpu="1", pod_name="lab-0"}', values: 0+60x70}
      - {series: 'gwatt_tenant_idle_seconds{instance="a", gpu="2", user="gdm", type="graphics"}', values: 0+60x70}
      - {series: 'gwatt_tenant_idle_seconds{instance="a", gpu="3", user="bo"}', values: 0+60x40 0+60x30}
    alert_rule_test:
      - {alertname: GpuHeldButIdle, eval_time: 60m}
      - alertname: GpuHeldButIdle
        eval_time: 61m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 0, user: ada, slurm_job: 7, severity: info}
            exp_annotations: {summary: ada (job 7) has held GPU 0 of a idle for 1h 1m 0s.}
          - exp_labels: {instance: a, gpu: 1, pod_name: lab-0, severity: info}
            exp_annotations: {summary: Somebody (pod lab-0) has held GPU 1 of a idle for 1h 1m 0s.}

  - name: an hour allocated without a process, but not one with a step in it
    interval: 1m
    input_series:
      - {series: 'gwatt_allocation_vacant_seconds{instance="a", gpu="0", user="ada", slurm_job="7"}', values: 0+60x70}
      - {series: 'gwatt_allocation_vacant_seconds{instance="a", gpu="1", user="bo", slurm_job="8"}', values: 0+60x40 0+60x30}
    alert_rule_test:
      - {alertname: GpuAllocatedButUnused, eval_time: 60m}
      - alertname: GpuAllocatedButUnused
        eval_time: 61m
        exp_alerts:
          - exp_labels: {instance: a, gpu: 0, user: ada, slurm_job: 7, severity: info}
            exp_annotations: {summary: ada (job 7) has had GPU 0 of a allocated for 1h 1m 0s without a process on it.}

  - name: an exporter that stays down, but not one that restarts, nor another job's
    interval: 1m
    input_series:
      - {series: 'up{job="gwatt", instance="a"}', values: 1 0x9}
      - {series: 'up{job="gwatt", instance="b"}', values: 1x4 0 0 1x3}
      - {series: 'up{job="node", instance="c"}', values: 0x10}
    alert_rule_test:
      - {alertname: GwattExporterDown, eval_time: 5m}
      - alertname: GwattExporterDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: gwatt, instance: a, severity: warning}
            exp_annotations: {summary: "a cannot be scraped, so its GPUs are not watched."}

  - name: a stuck sampler, once, and a dead exporter's text file, but not a long interval
    interval: 1m
    input_series:
      - {series: 'gwatt_sample_fresh{instance="stuck"}', values: 1 0x9}
      - {series: 'gwatt_sample_timestamp_seconds{instance="stuck"}', values: 0x10}
      - {series: 'gwatt_sample_interval_seconds{instance="stuck"}', values: 1x10}
      - {series: 'gwatt_sample_fresh{instance="file"}', values: 1x10}
      - {series: 'gwatt_sample_timestamp_seconds{instance="file"}', values: 0x10}
      - {series: 'gwatt_sample_interval_seconds{instance="file"}', values: 1x10}
      - {series: 'gwatt_sample_fresh{instance="slow"}', values: 1x10}
      - {series: 'gwatt_sample_timestamp_seconds{instance="slow"}', values: 0x9 600}
      - {series: 'gwatt_sample_interval_seconds{instance="slow"}', values: 600x10}
    alert_rule_test:
      - {alertname: GwattSamplesStale, eval_time: 2m}
      - alertname: GwattSamplesStale
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations: {summary: "stuck has no new samples, or its clock is behind."}
          - exp_labels: {instance: file, severity: warning}
            exp_annotations: {summary: "file has no new samples, or its clock is behind."}
