# docs/reference/deploy.md explains these. Test a change with: promtool test rules tests/features/exporter/alerts_test.yml
groups:
  - name: gwatt-gpus
    rules:
      - alert: GpuLost
        expr: gwatt_gpu_state{state="lost"} == 1
        labels: {severity: critical}
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} is lost. Drain the node.

      # A stuck sampler calls all its GPUs stalled, and has an alert of its own.
      - alert: GpuStalled
        expr: gwatt_gpu_state{state="stalled"} == 1 unless on (job, instance) gwatt_sample_fresh == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The driver does not answer for GPU {{ $labels.gpu }} of {{ $labels.instance }}.

      # Those that are not even listed. A restart can make the exporter expect fewer, so this
      # remembers for a day, also when the target's labels change.
      - alert: GpuMissing
        expr: |
          max by (instance) (max_over_time(gwatt_gpus_expected[1d])) - on (instance) group_right ()
            (sum without (gpu, uuid, state) (gwatt_gpu_state) or 0 * gwatt_gpus_expected) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lacks {{ $value }} of its GPUs."

      - alert: GpuUnreadable
        expr: gwatt_gpu_state{state="unreadable"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The driver refuses every call for GPU {{ $labels.gpu }} of {{ $labels.instance }}.

      # These three follow the verdict of `gwatt health`, so each lasts until its action is taken.
      # A GPU that cannot be read has one of the alerts above instead.
      - alert: GpuNeedsReset
        expr: |
          gwatt_gpu_health{status="fail", action="reset_gpu"}
            unless on (job, instance, gpu) gwatt_gpu_state{state=~"lost|stalled|unreadable"} == 1
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} needs a reset: {{ $labels.reason }}."

      - alert: GpuNeedsReboot
        expr: |
          gwatt_gpu_health{status="fail", action="reboot"}
            unless on (job, instance, gpu) gwatt_gpu_state{state=~"lost|stalled|unreadable"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} needs a reboot for GPU {{ $labels.gpu }}: {{ $labels.reason }}."

      - alert: GpuNeedsInspection
        expr: gwatt_gpu_health{status="fail", action="inspect"}
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} needs inspection: {{ $labels.reason }}."

      - alert: GpuDegraded
        expr: gwatt_gpu_health{status="warn"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} still works, but: {{ $labels.reason }}."

      # By its time, since increase() cannot see the Xid with which a counter begins.
      - alert: GpuProgramXid
        expr: time() - max_over_time(gwatt_gpu_xid_last_seen_timestamp_seconds{fault="program"}[15m]) < 900
        labels: {severity: info}
        annotations:
          summary: A program on GPU {{ $labels.gpu }} of {{ $labels.instance }} caused Xid {{ $labels.xid }}.

      # The power cap is no fault: a GPU at full load sits there.
      - alert: GpuThrottled
        expr: |
          rate(gwatt_gpu_throttled_seconds_total{cause=~"sw_thermal|hw_thermal|hw_slowdown|power_brake"}[5m])
            > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} of {{ $labels.instance }} is slowed by {{ $labels.cause }},
            {{ $value | humanizePercentage }} of the time.

      # Graphics tenants are display servers.
      - alert: GpuHeldButIdle
        expr: gwatt_tenant_idle_seconds{type!="graphics"} > 3600
        labels: {severity: info}
        annotations:
          summary: >-
            {{ or $labels.user "Somebody" }}
            {{- with $labels.slurm_job }} (job {{ . }}){{ end }}
            {{- with $labels.pod_name }} (pod {{ . }}){{ end }}
            has held GPU {{ $labels.gpu }} of {{ $labels.instance }} idle
            for {{ $value | humanizeDuration }}.

      - alert: GpuAllocatedButUnused
        expr: gwatt_allocation_vacant_seconds > 3600
        labels: {severity: info}
        annotations:
          summary: >-
            {{ or $labels.user "Somebody" }}
            {{- with $labels.slurm_job }} (job {{ . }}){{ end }}
            {{- with $labels.pod_name }} (pod {{ . }}){{ end }}
            has had GPU {{ $labels.gpu }} of {{ $labels.instance }} allocated
            for {{ $value | humanizeDuration }} without a process on it.

  - name: gwatt-exporters
    rules:
      - alert: GwattExporterDown
        expr: up{job="gwatt"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, so its GPUs are not watched."

      # Under --textfile, node_exporter goes on serving the last file of a dead exporter.
      - alert: GwattSamplesStale
        expr: |
          gwatt_sample_fresh == 0
            or timestamp(gwatt_sample_timestamp_seconds) - gwatt_sample_timestamp_seconds
              > 120 + 2 * gwatt_sample_interval_seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no new samples, or its clock is behind."
