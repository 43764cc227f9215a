# Scraping, alerts, recording rules and dashboards for an operator that is already installed. It needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueuestack-system
labels:
- pairs:
    app.kubernetes.io/name: kueuestack
resources:
- scraper.yaml
- service_monitor.yaml
- prometheus_rule.yaml
configMapGenerator:
- name: kueuestack-dashboard
  files:
  - kueuestack.json=dashboard.json
  - kueuestack-usage.json=usage.json
  options:
    disableNameSuffixHash: true
    labels:
      grafana_dashboard: "1" # Grafana's sidecar loads ConfigMaps with this label.
