package main

import (
	"fmt"
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

const (
	stackName = "bench"
	flavor    = "default"
	// holderCPU is what each Workload that is admitted at the start holds. No shape that can start asks for more.
	holderCPU = 4
	shapes    = 12
	// oversizeQueues is how many queues get the twelfth shape, which can never start.
	oversizeQueues = 5
)

func (s size) stack() *v1alpha1.KueueStack {
	stack := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: stackName}}
	stack.Spec.Flavors = []v1alpha1.Flavor{{Name: flavor}}
	quota := v1alpha1.Quantities(ct.Resources(fmt.Sprintf("cpu=%d memory=2Ti", s.admitted*holderCPU)))
	if s.nodes > 0 {
		stack.Spec.Topologies = []v1alpha1.Topology{{Name: flavor, Levels: []v1alpha1.TopologyLevel{{NodeLabel: ct.Block}, {NodeLabel: ct.Rack}, {NodeLabel: ct.Host}}}}
		stack.Spec.Flavors[0].TopologyName, stack.Spec.Flavors[0].NodeLabels = flavor, v1alpha1.Labels{ct.Pool: flavor}
		quota = v1alpha1.Quantities(ct.Resources(fmt.Sprintf("cpu=1000 memory=2Ti %s=%d", gpu, (s.admitted+1)*holderNodes*gpusPerNode)))
	}
	for i := range s.queues {
		stack.Spec.Queues = append(stack.Spec.Queues, v1alpha1.Queue{
			Name:        s.queue(i),
			CohortName:  fmt.Sprintf("cohort-%d", i%s.cohorts),
			Quotas:      []v1alpha1.Quota{{Flavor: flavor, NominalQuota: maps.Clone(quota)}},
			LocalQueues: []v1alpha1.LocalQueue{{Namespace: s.namespace(i)}},
		})
	}
	return stack
}

// requests gives the shape of the i-th Workload.
func (s size) requests(i int) (pods int32, perPod corev1.ResourceList) {
	shape := i / s.queues % shapes
	pods, milliCPU, mebibytes := int32(1+shape%2), int64(500<<(shape/2%3)), int64(1024<<(shape/6))
	switch {
	case i < s.holders() && s.nodes > 0:
		pods = holderNodes
	case i < s.holders():
		pods, milliCPU, mebibytes = 1, holderCPU*1000, 1024
	case shape == shapes-1 && i%s.queues < oversizeQueues && i < s.workloads:
		pods = 5000
	case s.nodes > 0:
		pods = gangNodes[shape%len(gangNodes)]
	}
	if s.distinct && i >= s.holders() {
		mebibytes = int64(1024 + i)
	}
	perPod = corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI),
	}
	if s.nodes > 0 {
		perPod[gpu] = *resource.NewQuantity(gpusPerNode, resource.DecimalSI)
	}
	return pods, perPod
}

// runTime is how long the i-th job is expected to run, or has run.
func runTime(i int) time.Duration { return time.Duration(20+i*7%221) * time.Minute }

// annotations gives forecasts their basis, where finished jobs do not.
func (s size) annotations(i int) map[string]string {
	if s.finished > 0 {
		return nil
	}
	return map[string]string{v1alpha1.ExpectedDurationAnnotation: runTime(i).String()}
}

// podTemplate is a usual training pod. It spells out the API server's defaults, so that a Job and its Workload agree.
func podTemplate(i int, requests corev1.ResourceList) corev1.PodTemplateSpec {
	var (
		env    []corev1.EnvVar
		limits corev1.ResourceList
	)
	if gpus, asked := requests[gpu]; asked {
		limits = corev1.ResourceList{gpu: gpus}
	}
	for _, name := range []string{"DATASET", "CHECKPOINTS", "LOGS", "CACHE", "OUTPUT", "CONFIG"} {
		env = append(env, corev1.EnvVar{Name: name + "_URI", Value: fmt.Sprintf("s3://research-artifacts/experiments/run-%d/%s", i, name)})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app.kubernetes.io/name": "trainer"}},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			DNSPolicy:                     corev1.DNSClusterFirst,
			SchedulerName:                 corev1.DefaultSchedulerName,
			SecurityContext:               &corev1.PodSecurityContext{},
			TerminationGracePeriodSeconds: new(int64(30)),
			Volumes:                       []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name:                     "trainer",
				Image:                    "registry.example.com/research/trainer:2.4.1",
				ImagePullPolicy:          corev1.PullIfNotPresent,
				Command:                  []string{"python", "-m", "trainer.main"},
				Args:                     []string{"--epochs=40", "--batch-size=256", fmt.Sprintf("--seed=%d", i)},
				Env:                      env,
				Resources:                corev1.ResourceRequirements{Requests: requests, Limits: limits},
				VolumeMounts:             []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}},
				TerminationMessagePath:   corev1.TerminationMessagePathDefault,
				TerminationMessagePolicy: corev1.TerminationMessageReadFile,
			}},
		},
	}
}

// workload is the i-th Workload as a client would submit it.
func (s size) workload(i int) *kueue.Workload {
	pods, requests := s.requests(i)
	workload := &kueue.Workload{
		TypeMeta:   metav1.TypeMeta{APIVersion: kueue.SchemeGroupVersion.String(), Kind: string(cluster.KindWorkload)},
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace(i), Name: fmt.Sprintf("train-%d", i), Annotations: s.annotations(i)},
		Spec: kueue.WorkloadSpec{
			QueueName: kueue.LocalQueueName(s.queue(i)),
			Active:    new(true),
			Priority:  new(int32(0)),
			PodSets:   []kueue.PodSet{{Name: kueue.DefaultPodSetName, Count: pods, Template: podTemplate(i, requests)}},
		},
	}
	if set := &workload.Spec.PodSets[0]; s.nodes > 0 {
		set.TopologyRequest, set.Template.Annotations = ct.Required(ct.Rack), map[string]string{kueue.PodSetRequiredTopologyAnnotation: ct.Rack}
		set.TopologyRequest.PodIndexLabel = new(batchv1.JobCompletionIndexAnnotation)
	}
	return workload
}

// job is the i-th Job as a client would submit it.
func (s size) job(i int) *batchv1.Job {
	workload := s.workload(i)
	set := &workload.Spec.PodSets[0]
	workload.Labels = map[string]string{cluster.QueueLabel: s.queue(i)}
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: string(cluster.KindJob)},
		ObjectMeta: workload.ObjectMeta,
		Spec:       batchv1.JobSpec{Suspend: new(true), Parallelism: &set.Count, Completions: &set.Count, Template: set.Template},
	}
}
