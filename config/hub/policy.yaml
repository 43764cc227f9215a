# Apply once to the hub. A Role can limit a cluster to one Application, but not that Application to one project, and
# the project default reaches every cluster. So each ServiceAccount here is held to the project of its own name.
apiVersion: v1
kind: Namespace
metadata:
  name: kueuestack-clusters
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kueuestack-clusters
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applications], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: from-a-cluster
    expression: request.userInfo.username.startsWith('system:serviceaccount:kueuestack-clusters:')
  variables:
  - name: project
    expression: request.userInfo.username.split(':')[3]
  validations:
  - expression: object.spec.project == variables.project
    messageExpression: "'set spec.install.argoCD.project to ' + variables.project + ', the only project that this cluster may use'"
    reason: Forbidden
  # A sync can bring its own source or manifests, which Argo CD does not hold to the project's sourceRepos.
  - expression: >-
      (!has(object.operation) || (oldObject != null && object.?operation == oldObject.?operation)) &&
      (!object.?status.?operationState.hasValue() || (oldObject != null && object.?status.?operationState == oldObject.?status.?operationState))
    message: a cluster may not start or change a sync, which is left to Argo CD
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kueuestack-clusters
spec:
  policyName: kueuestack-clusters
  validationActions: [Deny]
