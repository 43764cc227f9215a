package jobkind

import (
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Kueue does not know a CronJob. It queues each Job that the CronJob makes.
var cronJobKind = Kind{
	Kind: "CronJob", Resource: batchv1.SchemeGroupVersion.WithResource("cronjobs"), Controller: "the CronJob controller", integration: cronJobs{},
}

type cronJobs struct{}

func (cronJobs) empty() Object { return &batchv1.CronJob{} }

// A change to a CronJob does not reach the Jobs that wait, so it accepts no patch.
func (cronJobs) status(object Object) Status {
	job := &object.(*batchv1.CronJob).Spec.JobTemplate.Spec
	return Status{PriorityClass: job.Template.Spec.PriorityClassName, Parts: []Part{unreported(mainPodSet, podsOf(job.Parallelism, job.Completions))}}
}

func (cronJobs) reduce(object Object) Object {
	cron := object.(*batchv1.CronJob).DeepCopy()
	job := &cron.Spec.JobTemplate.Spec
	return &batchv1.CronJob{ObjectMeta: cron.ObjectMeta, Spec: batchv1.CronJobSpec{JobTemplate: batchv1.JobTemplateSpec{
		Spec: batchv1.JobSpec{Parallelism: job.Parallelism, Completions: job.Completions, Template: onlyClass(&job.Template)},
	}}}
}

func (cronJobs) childOf(object metav1.Object) (job string) {
	return controlledBy(object, "batch/v1", "CronJob")
}

func (cronJobs) submit(manifest *Manifest) (*Submission, error) {
	var cron batchv1.CronJob
	s, err := submission(manifest, Checks{SliceSize: true, Elastic: true}), manifest.Decode(&cron, everywhere)
	if cron.Spec.Schedule == "" {
		s.refuse(Always, specPath.Child("schedule"), `is not set: give one such as "0 2 * * *"`)
	}
	s.Labels, s.Annotations = cron.Spec.JobTemplate.Labels, cron.Spec.JobTemplate.Annotations
	s.addJob(mainPodSet, 1, specPath.Child("jobTemplate", "spec"), &cron.Spec.JobTemplate.Spec)
	return s, err
}
