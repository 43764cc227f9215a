# Who the workflow is in the cluster. It may list what `plan` reads, and nothing else: no Secret, and one ConfigMap.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueuestack-plan
  namespace: kueuestack-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueuestack-plan
rules:
- {verbs: [list], apiGroups: [kueuestack.io], resources: [kueuestacks]}
- verbs: [list]
  apiGroups: [kueue.x-k8s.io]
  resources:
  - admissionchecks
  - clusterqueues
  - cohorts
  - localqueues
  - multikueueclusters
  - multikueueconfigs
  - provisioningrequestconfigs
  - resourceflavors
  - topologies
  - workloadpriorityclasses
  - workloads
- {verbs: [list], apiGroups: [""], resources: [configmaps], resourceNames: [kueue-manager-config]}
- {verbs: [list], apiGroups: [""], resources: [events, limitranges, namespaces, nodes, pods]}
- {verbs: [list], apiGroups: [apps], resources: [daemonsets, deployments, statefulsets]}
- {verbs: [list], apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests]}
- {verbs: [list], apiGroups: [batch], resources: [jobs]}
- {verbs: [list], apiGroups: [node.k8s.io], resources: [runtimeclasses]}
- {verbs: [list], apiGroups: [scheduling.k8s.io], resources: [priorityclasses]}
# The other kinds of job.
- {verbs: [list], apiGroups: [jobset.x-k8s.io], resources: [jobsets]}
- {verbs: [list], apiGroups: [kubeflow.org], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]}
- {verbs: [list], apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets]}
- {verbs: [list], apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices]}
- {verbs: [list], apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications]}
- {verbs: [list], apiGroups: [trainer.kubeflow.org], resources: [trainjobs]}
- {verbs: [list], apiGroups: [workload.codeflare.dev], resources: [appwrappers]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueuestack-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueuestack-plan
subjects:
- kind: ServiceAccount
  name: kueuestack-plan
  namespace: kueuestack-system
