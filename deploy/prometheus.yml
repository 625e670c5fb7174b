# An example for hosts that run gwatt.service. The certificates and the key lie beside this file.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gwatt # GwattExporterDown goes by this name.
    scheme: https
    tls_config:
      ca_file: ca.crt
      cert_file: prometheus.crt
      key_file: prometheus.key
    static_configs:
      - targets: ["node1:9400", "node2:9400"]
