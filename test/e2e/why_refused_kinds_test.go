//go:build kinds

package e2e

import (
	"fmt"
	"testing"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// smallRayCluster is the spec of a RayCluster of 2 cpu, by the minReplicas of its one worker.
const smallRayCluster = `{
  headGroupSpec: {rayStartParams: {}, template: {spec: {containers: [{name: ray, image: ray, resources: {requests: {cpu: 1}}}]}}},
  workerGroupSpecs: [{groupName: work, replicas: 1, minReplicas: %d, maxReplicas: 1, rayStartParams: {},
    template: {spec: {containers: [{name: ray, image: ray, resources: {requests: {cpu: 1}}}]}}}]}`

func rayJobNamed(name string) string {
	return fmt.Sprintf(`
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: %s, namespace: $ns, labels: {kueue.x-k8s.io/queue-name: batch}}
spec: {entrypoint: "true", shutdownAfterJobFinishes: true, submissionMode: InteractiveMode, rayClusterSpec: `+smallRayCluster+`}`, name, 1)
}

func TestKindsARayJobIsRefusedByKubeRay(t *testing.T) {
	t.Parallel()
	const name = "a-name-of-more-letters-than-kuberay-allows-a-ray-job"
	s := newScene(t, false)
	s.declare(smallQueue)
	s.apply(rayJobNamed(name))
	refused := isBlocked(v1alpha1.ReasonJobRefused, "KubeRay refuses the job", "47 characters")
	if kueueIsRecent { // Kueue 0.17 does not put such a job on hold.
		refused = refused.whileKueueSays("on hold")
	}
	got := s.expect("rayjob/"+name, refused)
	if len(got.OtherCauses) > 0 || got.Fixes[0].Actor != v1alpha1.ActorOwner {
		t.Errorf("got the other causes %+v and the fixes %+v, want only a fix for the owner", got.OtherCauses, got.Fixes)
	}
	s.expectPublished(got, "47 characters")
	s.expectListed("RayJob/" + name + " JobRefused")

	s.MustKubectl("delete", "rayjob", "-n", s.ns, name)
	s.apply(rayJobNamed("short"))
	s.waitPastAdmission("rayjob/short")
}

// KubeRay tells this only in an Event, which outlives the cure.
func TestKindsARayClusterIsRefusedByKubeRay(t *testing.T) {
	t.Parallel()
	const rayCluster = `
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray, namespace: $ns, labels: {kueue.x-k8s.io/queue-name: batch}}
spec: ` + smallRayCluster
	s := newScene(t, false)
	s.declare(smallQueue)
	s.apply(fmt.Sprintf(rayCluster, 2))
	s.expect("raycluster/ray", isBlocked(v1alpha1.ReasonJobRefused, "KubeRay refuses the job", "minReplicas"))

	s.MustKubectl("patch", "raycluster", "-n", s.ns, "ray", "--type", "json", "--patch", `[{"op": "add", "path": "/spec/workerGroupSpecs/0/minReplicas", "value": 1}]`)
	s.waitPastAdmission("raycluster/ray")
}
