# Whoever may see the jobs of a namespace may see why they wait. `edit` and `admin` inherit from `view`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: report-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
rules:
- apiGroups: [kueuestack.io]
  resources: [admissionreports]
  verbs: [get, list, watch]
