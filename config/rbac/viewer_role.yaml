# A stack's status names the Workloads of every namespace, so this role does not aggregate to `view`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: viewer
rules:
- apiGroups: [kueuestack.io]
  resources: [kueuestacks, admissionreports]
  verbs: [get, list, watch]
