# An example for the DaemonSet, and a Prometheus in the cluster that may list and watch its pods.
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
      server_name: gwatt # The pods' certificate has this name.
    basic_auth:
      username: prometheus
      password_file: password
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [gwatt]
        selectors:
          - role: pod
            label: app.kubernetes.io/name=gwatt
    relabel_configs:
      # The node's name outlasts the pod's address.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
