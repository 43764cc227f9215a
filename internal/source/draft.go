package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/manifest"
)

const (
	minParallelismAnnotation = "kueue.x-k8s.io/job-min-parallelism"
	draftKinds               = "Job, CronJob, Pod, Deployment, StatefulSet, JobSet, Workload and Kubeflow's v1 jobs and MPIJob"
	// maxPodSets is Kueue's bound on a Workload.
	maxPodSets = 18
)

// Draft is a job that has not been submitted, with the pod sets that Kueue would see in it.
type Draft struct {
	job      *cluster.Job
	podSets  []kueue.PodSet
	gate     string
	priority *int32
}

// Namespace returns where the job would run.
func (d *Draft) Namespace() string { return d.job.Namespace }

// Drafts returns the jobs among objects, and passes over the rest. A job with no namespace gets the given one.
func Drafts(objects []*manifest.Object, namespace string) ([]*Draft, error) {
	var drafts []*Draft
	for _, object := range objects {
		draft, err := draftOf(object, namespace)
		if err != nil {
			return nil, err
		}
		if draft != nil {
			drafts = append(drafts, draft)
		}
	}
	if len(drafts) == 0 {
		return nil, errors.New("the input holds no job: these can be judged before they are submitted: " + draftKinds)
	}
	return drafts, nil
}

func draftOf(object *manifest.Object, namespace string) (*Draft, error) {
	refuse := func(field, format string, args ...any) (*Draft, error) {
		return nil, &manifest.Error{Position: object.Position(field), Message: fmt.Sprintf(format, args...)}
	}
	var head metav1.PartialObjectMetadata
	if err := object.Into(&head); err != nil {
		return nil, err
	}
	meta := &metav1.ObjectMeta{
		Name: cmp.Or(head.Name, head.GenerateName), Namespace: cmp.Or(head.Namespace, namespace), Labels: head.Labels, Annotations: head.Annotations,
	}
	draft := &Draft{}
	known, err := draft.read(object, meta)
	switch {
	case err != nil:
		return nil, err
	case !known && meta.Labels[cluster.QueueLabel] == "":
		return nil, nil
	case !known || podGroupOf(meta) != "":
		return refuse("kind", "this %s can be explained only once it is submitted, with 'why TYPE/NAME'. These can be judged before, pod groups aside: %s", object.GetKind(), draftKinds)
	case len(draft.podSets) == 0 || len(draft.podSets) > maxPodSets:
		return refuse("spec", "the %s has %d pod templates, and Kueue takes 1 to %d", object.GetKind(), len(draft.podSets), maxPodSets)
	}
	draft.job = cluster.NewJob(object.GetAPIVersion(), object.GetKind(), meta)
	draft.job.Suspended, draft.gate = true, meta.Annotations[cluster.AdmissionGateAnnotation]
	for i := range draft.podSets {
		set := &draft.podSets[i]
		if least := ptr.Deref(set.MinCount, set.Count); len(set.Template.Spec.Containers) == 0 {
			return refuse("spec", "the pod template of the %s has no containers", object.GetKind())
		} else if least < 0 || least > set.Count {
			return refuse("spec", "the %s asks for %d pods and at least %d: neither may be negative, nor the second larger", object.GetKind(), set.Count, least)
		}
		draft.job.PriorityClass = cmp.Or(draft.job.PriorityClass, set.Template.Spec.PriorityClassName)
	}
	return draft, nil
}

// read takes the pod sets from an object, as Kueue's integration for its kind does. It may add to meta.
func (d *Draft) read(object *manifest.Object, meta *metav1.ObjectMeta) (known bool, err error) {
	switch kind := object.GroupVersionKind().GroupKind(); kind.String() {
	case "Job.batch":
		var job batchv1.Job
		err = object.Into(&job)
		d.addJob(&job.Spec, meta)
	case "CronJob.batch":
		var cron batchv1.CronJob
		err = object.Into(&cron)
		meta.Labels, meta.Annotations = cron.Spec.JobTemplate.Labels, cron.Spec.JobTemplate.Annotations
		d.addJob(&cron.Spec.JobTemplate.Spec, meta)
	case "Pod":
		var pod corev1.Pod
		err = object.Into(&pod)
		d.add("main", 1, &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
	case "Deployment.apps":
		// Each Pod of a Deployment is queued by itself.
		var deployment appsv1.Deployment
		err = object.Into(&deployment)
		meta.Labels = labels.Merge(deployment.Spec.Template.Labels, meta.Labels)
		d.add("main", 1, &deployment.Spec.Template)
	case "StatefulSet.apps":
		var set appsv1.StatefulSet
		err = object.Into(&set)
		d.add("main", ptr.Deref(set.Spec.Replicas, 1), &set.Spec.Template)
	case "Workload.kueue.x-k8s.io":
		err = d.readWorkload(object, meta)
	case "JobSet.jobset.x-k8s.io":
		err = d.readJobSet(object)
	default:
		if kind.Group != "kubeflow.org" || !strings.HasSuffix(kind.Kind, "Job") {
			return false, nil
		}
		err = d.readKubeflowJob(object)
	}
	return true, err
}

func (d *Draft) add(name string, count int32, template *corev1.PodTemplateSpec) *kueue.PodSet {
	d.podSets = append(d.podSets, kueue.PodSet{
		Name: kueue.NewPodSetReference(name), Count: count, Template: *template, TopologyRequest: topologyRequest(template.Annotations),
	})
	return &d.podSets[len(d.podSets)-1]
}

func podsOf(job *batchv1.JobSpec) int32 {
	return min(ptr.Deref(job.Parallelism, 1), ptr.Deref(job.Completions, math.MaxInt32))
}

func (d *Draft) addJob(job *batchv1.JobSpec, meta *metav1.ObjectMeta) {
	set := d.add("main", podsOf(job), &job.Template)
	if least, err := strconv.ParseInt(meta.Annotations[minParallelismAnnotation], 10, 32); err == nil {
		set.MinCount = new(int32(least))
	}
}

func (d *Draft) readWorkload(object *manifest.Object, meta *metav1.ObjectMeta) error {
	var workload kueue.Workload
	err := object.Into(&workload)
	meta.Labels = map[string]string{cluster.QueueLabel: string(workload.Spec.QueueName)}
	d.podSets, d.priority = workload.Spec.PodSets, new(ptr.Deref(workload.Spec.Priority, 0))
	// The schema's default of one pod applies where count is absent, which a typed zero cannot tell.
	for i := range d.podSets {
		d.podSets[i].Count = cmp.Or(d.podSets[i].Count, 1)
	}
	return err
}

func (d *Draft) readJobSet(object *manifest.Object) error {
	var jobSet struct {
		Spec struct {
			ReplicatedJobs []struct {
				Name     string                  `json:"name"`
				Replicas *int32                  `json:"replicas"`
				Template batchv1.JobTemplateSpec `json:"template"`
			} `json:"replicatedJobs"`
		} `json:"spec"`
	}
	err := object.Into(&jobSet)
	for i := range jobSet.Spec.ReplicatedJobs {
		job := &jobSet.Spec.ReplicatedJobs[i]
		pods := int64(ptr.Deref(job.Replicas, 1)) * int64(podsOf(&job.Template.Spec))
		d.add(job.Name, int32(max(-1, min(pods, math.MaxInt32))), &job.Template.Spec.Template)
	}
	return err
}

func (d *Draft) readKubeflowJob(object *manifest.Object) error {
	type roles map[string]struct {
		Replicas *int32                 `json:"replicas"`
		Template corev1.PodTemplateSpec `json:"template"`
	}
	var job struct {
		Spec struct {
			JAX     roles `json:"jaxReplicaSpecs"`
			MPI     roles `json:"mpiReplicaSpecs"`
			Paddle  roles `json:"paddleReplicaSpecs"`
			PyTorch roles `json:"pytorchReplicaSpecs"`
			TF      roles `json:"tfReplicaSpecs"`
			XGBoost roles `json:"xgbReplicaSpecs"`
		} `json:"spec"`
	}
	err := object.Into(&job)
	for _, all := range []roles{job.Spec.JAX, job.Spec.MPI, job.Spec.Paddle, job.Spec.PyTorch, job.Spec.TF, job.Spec.XGBoost} {
		for _, name := range slices.Sorted(maps.Keys(all)) {
			role := all[name]
			d.add(name, ptr.Deref(role.Replicas, 1), &role.Template)
		}
	}
	return err
}

func topologyRequest(annotations map[string]string) *kueue.PodSetTopologyRequest {
	optional := func(key string) *string {
		if value, found := annotations[key]; found {
			return &value
		}
		return nil
	}
	request := &kueue.PodSetTopologyRequest{
		Required:                    optional(kueue.PodSetRequiredTopologyAnnotation),
		Preferred:                   optional(kueue.PodSetPreferredTopologyAnnotation),
		PodSetSliceRequiredTopology: optional(kueue.PodSetSliceRequiredTopologyAnnotation),
	}
	if request.Required != nil || request.Preferred != nil {
		request.PodSetGroupName = optional(kueue.PodSetGroupName)
	}
	if unconstrained, err := strconv.ParseBool(annotations[kueue.PodSetUnconstrainedTopologyAnnotation]); err == nil {
		request.Unconstrained = &unconstrained
	}
	return request
}
