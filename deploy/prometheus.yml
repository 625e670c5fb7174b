# An example for hosts that run gwatt.service. The exporters' token lies beside this file.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gwatt # GwattExporterDown goes by this name.
    authorization:
      credentials_file: token
    static_configs:
      - targets: ["node1:9400", "node2:9400"]
