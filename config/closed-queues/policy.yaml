# Lets a stack close a queue. The API server refuses to create a Workload for a LocalQueue with the label
# kueuestack.io/closed=true, so a new job stays suspended. The Workloads that exist are not affected.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kueuestack-closed-queues
spec:
  # A fault of this policy must not keep jobs out of the queues that are open.
  failurePolicy: Ignore
  paramKind: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue}
  matchConstraints:
    resourceRules:
    - {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [workloads], operations: [CREATE, UPDATE]}
  variables:
  - name: enters
    expression: >-
      object.spec.?queueName.orValue('') == params.metadata.name &&
      (oldObject == null || oldObject.spec.?queueName.orValue('') != params.metadata.name)
  # A job that is in the queue gets further Workloads if it is elastic, or tries several flavors at once.
  - name: continuesJob
    expression: >-
      'kueue.x-k8s.io/workload-slice-replacement-for' in object.metadata.?annotations.orValue({}) ||
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Workload')
  validations:
  - expression: "!variables.enters || variables.continuesJob"
    messageExpression: "'LocalQueue ' + params.metadata.name + ' is closed to new jobs'"
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kueuestack-closed-queues
spec:
  policyName: kueuestack-closed-queues
  validationActions: [Deny]
  # With no namespace, these are the closed LocalQueues in the Workload's own.
  paramRef:
    selector:
      matchLabels: {kueuestack.io/closed: "true"}
    parameterNotFoundAction: Allow
