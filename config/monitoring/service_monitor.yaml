apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kueuestack
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kueuestack
      control-plane: controller-manager
  endpoints:
  - port: https
    scheme: https
    path: /metrics
    interval: 30s
    authorization:
      type: Bearer
      credentials:
        name: kueuestack-metrics-scraper
        key: token
    tlsConfig:
      insecureSkipVerify: true # The manager signs its own certificate at each start.
