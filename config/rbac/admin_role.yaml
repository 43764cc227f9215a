# Writing a KueueStack equals cluster-admin, since helmValues reach a chart that Argo CD installs.
# For that reason this role aggregates to no other.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: admin
rules:
- apiGroups: [kueuestack.io]
  resources: [kueuestacks]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [kueuestack.io]
  resources: [admissionreports]
  verbs: [get, list, watch]
