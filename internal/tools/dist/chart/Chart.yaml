apiVersion: v2
name: kueuestack
description: An operator that keeps Kueue's queues in line with one object, and says why each waiting job waits.
type: application
version: [[.Version]]
appVersion: v[[.Version]]
kubeVersion: ">=[[.MinKubeVersion]]-0"
home: https://github.com/kueuestack/kueuestack
keywords: [kueue, batch, queueing, quota, gpu]
annotations:
  artifacthub.io/license: Apache-2.0
  artifacthub.io/operator: "true"
