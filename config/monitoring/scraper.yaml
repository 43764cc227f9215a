# Prometheus scrapes with this identity, which may read metrics and nothing else. Its own token is worth
# far more, and should not be sent to a server whose certificate it cannot check.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueuestack-metrics-scraper
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: kueuestack-metrics-scraper
  annotations:
    kubernetes.io/service-account.name: kueuestack-metrics-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueuestack-metrics-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueuestack-metrics-reader
subjects:
- kind: ServiceAccount
  name: kueuestack-metrics-scraper
