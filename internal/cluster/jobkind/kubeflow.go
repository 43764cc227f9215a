package jobkind

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// This file has the jobs of Kubeflow's training operator, which differ only in their names and roles.

const (
	kubeflowJobLabel      = "training.kubeflow.org/job-name"
	kubeflowOperatorLabel = "training.kubeflow.org/operator-name"

	workerRole = "Worker"
)

var (
	jaxJobKind     = trainingOperatorKind("JAXJob", "jaxReplicaSpecs", workerRole)
	paddleJobKind  = trainingOperatorKind("PaddleJob", "paddleReplicaSpecs", "Master", workerRole)
	pyTorchJobKind = trainingOperatorKind("PyTorchJob", "pytorchReplicaSpecs", "Master", workerRole)
	tfJobKind      = trainingOperatorKind("TFJob", "tfReplicaSpecs", "Chief", "Master", "PS", workerRole, "Evaluator")
	xgBoostJobKind = trainingOperatorKind("XGBoostJob", "xgbReplicaSpecs", "Master", workerRole)
)

func trainingOperatorKind(kind, field string, roles ...string) Kind {
	lower := strings.ToLower(kind)
	return Kind{
		Kind: kind, Resource: schema.GroupVersionResource{Group: "kubeflow.org", Version: "v1", Resource: lower + "s"},
		Framework: "kubeflow.org/" + lower, Controller: "Kubeflow's training operator", SuspendField: runPolicy,
		integration: kubeflowJobs{field: field, roles: roles, operator: lower + "-controller"},
	}
}

type kubeflowJob = custom[kubeflowSpec[podClass], kubeflowStatus]

// kubeflowSpec has the roles of every kind, since each kind keeps them under another name.
type kubeflowSpec[Template any] struct {
	RunPolicy struct {
		Suspend    bool `json:"suspend,omitempty"`
		Scheduling struct {
			PriorityClass string `json:"priorityClass,omitempty"`
		} `json:"schedulingPolicy,omitzero"`
	} `json:"runPolicy,omitzero"`
	JAX     kubeflowRoles[Template] `json:"jaxReplicaSpecs,omitempty"`
	MPI     kubeflowRoles[Template] `json:"mpiReplicaSpecs,omitempty"`
	Paddle  kubeflowRoles[Template] `json:"paddleReplicaSpecs,omitempty"`
	PyTorch kubeflowRoles[Template] `json:"pytorchReplicaSpecs,omitempty"`
	TF      kubeflowRoles[Template] `json:"tfReplicaSpecs,omitempty"`
	XGBoost kubeflowRoles[Template] `json:"xgbReplicaSpecs,omitempty"`
	// LauncherCreationPolicy is an MPIJob's.
	LauncherCreationPolicy string `json:"launcherCreationPolicy,omitempty"`
}

type kubeflowRoles[Template any] map[string]*struct {
	Replicas      *int32   `json:"replicas,omitempty"`
	RestartPolicy string   `json:"restartPolicy,omitempty"`
	Template      Template `json:"template"`
}

func (s *kubeflowSpec[Template]) roles(field string) kubeflowRoles[Template] {
	return map[string]kubeflowRoles[Template]{
		"jaxReplicaSpecs": s.JAX, "mpiReplicaSpecs": s.MPI, "paddleReplicaSpecs": s.Paddle,
		"pytorchReplicaSpecs": s.PyTorch, "tfReplicaSpecs": s.TF, "xgbReplicaSpecs": s.XGBoost,
	}[field]
}

type kubeflowStatus struct {
	Conditions conditions `json:"conditions,omitempty"`
	Roles      map[string]struct {
		Active    int32 `json:"active,omitempty"`
		Succeeded int32 `json:"succeeded,omitempty"`
	} `json:"replicaStatuses,omitempty"`
}

type kubeflowJobs struct {
	// field holds the roles, and roles has them in the order of Kueue's pod sets.
	field string
	roles []string
	// operator is the controller's name in the labels of the pods.
	operator string
}

func (kubeflowJobs) empty() Object { return &kubeflowJob{} }

func (k kubeflowJobs) status(object Object) Status {
	job := object.(*kubeflowJob)
	status := suspendable(job.Spec.RunPolicy.Suspend, runPolicy)
	status.Finished, status.PriorityClass = job.Status.Conditions.anyTrue("Succeeded", "Failed"), job.Spec.RunPolicy.Scheduling.PriorityClass
	roles := job.Spec.roles(k.field)
	for _, name := range k.roles {
		role, counts, pointer := roles[name], job.Status.Roles[name], "/spec/"+k.field+"/"+name
		if role == nil {
			continue
		}
		status.PriorityClass, status.Active = cmp.Or(status.PriorityClass, role.Template.Spec.PriorityClassName), status.Active || counts.Active > 0
		// The controller counts a pod as active once it runs, ready or not.
		part := Part{Name: name, Wanted: ptr.Deref(role.Replicas, 1), Ready: Unknown, Active: counts.Active, Succeeded: counts.Succeeded, PodSpec: pointer + "/template/spec"}
		if name == workerRole {
			part.Count = pointer + "/replicas"
		}
		status.Parts = append(status.Parts, part)
	}
	if len(status.Parts) == 0 {
		status.Obstacle = NoPodSets
	}
	return status
}

func (kubeflowJobs) reduce(object Object) Object {
	job := object.(*kubeflowJob).clone()
	job.Status.Conditions.dropMessages()
	return job
}

func (k kubeflowJobs) childOf(object metav1.Object) (job string) {
	labels := object.GetLabels()
	if labels[kubeflowOperatorLabel] != k.operator {
		return ""
	}
	return labels[kubeflowJobLabel]
}

func (k kubeflowJobs) submit(manifest *Manifest) (*Submission, error) {
	var job written[kubeflowSpec[corev1.PodTemplateSpec]]
	s, err := submission(manifest, Checks{SliceSize: true}), manifest.Decode(&job, within("spec."+k.field+"."))
	s.PriorityClass = job.Spec.RunPolicy.Scheduling.PriorityClass
	roles := job.Spec.roles(k.field)
	for _, name := range k.roles {
		if role, path := roles[name], specPath.Child(k.field, name); role != nil {
			s.add(name, s.count(path.Child("replicas"), role.Replicas, 1), path.Child("template"), &role.Template)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if !slices.Contains(k.roles, name) {
			s.refuse(IfQueued, specPath.Child(k.field, name), "is not a role that Kueue counts: use %s", strings.Join(k.roles, " or "))
		}
	}
	return s, err
}
