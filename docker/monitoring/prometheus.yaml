global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  # The alerts know the job by this name. List every sidecar, not a load balancer before them.
  - job_name: grid-river
    authorization:
      credentials_file: grid-river-token
    static_configs:
      - targets: ["sidecar-1:9400", "sidecar-2:9400"]
