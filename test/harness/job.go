package harness

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobOption changes a Job before it is created.
type JobOption = func(*batchv1.Job)

// Job returns a Job of one pod with one cpu, for a LocalQueue if one is named. It runs until Env.Finish.
func Job(namespace, name, queue string, options ...JobOption) *batchv1.Job {
	job := &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{{
				Name: "main", Image: "registry.k8s.io/pause:3.10",
				Resources: corev1.ResourceRequirements{Requests: Resources("cpu", "1")},
			}},
		}}},
	}
	if queue != "" {
		job.Spec.Suspend = new(true)
		Label("kueue.x-k8s.io/queue-name", queue)(job)
	}
	for _, option := range options {
		option(job)
	}
	return job
}

// Resources reads names and quantities in turn.
func Resources(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range slices.Chunk(pairs, 2) {
		list[corev1.ResourceName(pair[0])] = resource.MustParse(pair[1])
	}
	return list
}

// Pods sets how many pods run at once, and how many must complete.
func Pods(count int32) JobOption {
	return func(job *batchv1.Job) { job.Spec.Parallelism, job.Spec.Completions = new(count), new(count) }
}

// Requests replaces what each pod asks for. Resources that Kubernetes wants a limit for get one too.
func Requests(pairs ...string) JobOption {
	return func(job *batchv1.Job) {
		limits := Resources(pairs...)
		delete(limits, corev1.ResourceCPU)
		delete(limits, corev1.ResourceMemory)
		delete(limits, corev1.ResourceEphemeralStorage)
		job.Spec.Template.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: Resources(pairs...), Limits: limits}
	}
}

// Label labels the Job.
func Label(key, value string) JobOption {
	return func(job *batchv1.Job) { metav1.SetMetaDataLabel(&job.ObjectMeta, key, value) }
}

// Annotation annotates the Job.
func Annotation(key, value string) JobOption {
	return func(job *batchv1.Job) { metav1.SetMetaDataAnnotation(&job.ObjectMeta, key, value) }
}

// Priority names a WorkloadPriorityClass.
func Priority(class string) JobOption { return Label("kueue.x-k8s.io/priority-class", class) }

// NodeSelector adds to the pods' node selector.
func NodeSelector(key, value string) JobOption {
	return func(job *batchv1.Job) {
		pod := &job.Spec.Template.Spec
		if pod.NodeSelector == nil {
			pod.NodeSelector = map[string]string{}
		}
		pod.NodeSelector[key] = value
	}
}

// Image sets the pods' image.
func Image(image string) JobOption {
	return func(job *batchv1.Job) { job.Spec.Template.Spec.Containers[0].Image = image }
}
