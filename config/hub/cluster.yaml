# Apply to the hub for each cluster, with the name that the cluster has in Argo CD in place of my-cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-my-cluster
  namespace: kueuestack-clusters
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-my-cluster
  namespace: argocd
rules:
# The operator creates by server-side apply, which names the object, so even create is limited to one name.
- apiGroups: [argoproj.io]
  resources: [applications]
  resourceNames: [kueue-my-cluster]
  verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-my-cluster
  namespace: argocd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kueue-my-cluster}
subjects:
- {kind: ServiceAccount, name: kueue-my-cluster, namespace: kueuestack-clusters}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: kueue-my-cluster
  namespace: argocd
spec:
  description: Kueue in my-cluster
  # Only the managed Argo CD of EKS needs this.
  sourceNamespaces: [argocd]
  sourceRepos:
  - registry.k8s.io/kueue/charts
  - oci://registry.k8s.io/kueue/charts/kueue
  destinations:
  - {name: my-cluster, namespace: kueue-system}
  - {name: my-cluster, namespace: kube-system}
  clusterResourceWhitelist:
  - {group: "", kind: Namespace}
  - {group: apiextensions.k8s.io, kind: CustomResourceDefinition}
  - {group: apiregistration.k8s.io, kind: APIService}
  - {group: admissionregistration.k8s.io, kind: MutatingWebhookConfiguration}
  - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration}
  - {group: rbac.authorization.k8s.io, kind: ClusterRole}
  - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
