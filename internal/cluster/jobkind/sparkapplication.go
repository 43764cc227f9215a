package jobkind

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/internal/text/quantity"
)

const (
	sparkNameLabel = "sparkoperator.k8s.io/app-name"

	driverPodSet     = "driver"
	executorPodSet   = "executor"
	submissionFailed = "SUBMISSION_FAILED"
)

var sparkApplicationKind = Kind{
	Kind: "SparkApplication", Resource: schema.GroupVersionResource{Group: "sparkoperator.k8s.io", Version: "v1beta2", Resource: "sparkapplications"},
	Framework: "sparkoperator.k8s.io/sparkapplication", Controller: "the Spark operator", SuspendField: suspend, integration: sparkApplications{},
}

type sparkApplication = custom[sparkSpec, sparkStatus]

type sparkSpec struct {
	Suspend  bool      `json:"suspend,omitempty"`
	Driver   sparkRole `json:"driver"`
	Executor sparkRole `json:"executor"`
}

type sparkRole struct {
	Instances         int32  `json:"instances,omitempty"`
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

type sparkStatus struct {
	Application struct {
		State   string `json:"state,omitempty"`
		Message string `json:"errorMessage,omitempty"`
	} `json:"applicationState"`
	// Executors has the state of each by the name of its pod.
	Executors map[string]string `json:"executorState,omitempty"`
}

type sparkApplications struct{}

func (sparkApplications) empty() Object { return &sparkApplication{} }

func (sparkApplications) status(object Object) Status {
	app := object.(*sparkApplication)
	state := app.Status.Application.State
	status := suspendable(app.Spec.Suspend, suspend)
	status.Finished, status.Active = slices.Contains([]string{"COMPLETED", "FAILED", submissionFailed}, state), state == "RUNNING"
	status.PriorityClass = cmp.Or(app.Spec.Driver.PriorityClassName, app.Spec.Executor.PriorityClassName)
	if state == submissionFailed {
		status.Refusal = refusal(state, app.Status.Application.Message)
	}
	driver := Part{Name: driverPodSet, Wanted: 1, Ready: Unknown}
	if status.Active {
		driver.Active = 1
	}
	// It is the driver that makes the executors.
	executors := Part{Name: executorPodSet, Wanted: app.Spec.Executor.Instances, Ready: Unknown, WaitsFor: []Dependency{{Part: driverPodSet}}}
	for _, state := range app.Status.Executors {
		switch state {
		case "RUNNING":
			executors.Active++
		case "COMPLETED":
			executors.Succeeded++
		}
	}
	status.Parts = []Part{driver, executors}
	return status
}

func (sparkApplications) reduce(object Object) Object {
	app := object.(*sparkApplication).clone()
	state := &app.Status.Application
	if state.Message = clipped(state.Message); state.State != submissionFailed {
		state.Message = ""
	}
	return app
}

func (sparkApplications) childOf(object metav1.Object) (job string) {
	return object.GetLabels()[sparkNameLabel]
}

// writtenSparkRole has the fields from which Kueue makes a pod. It leaves out cores, the memory overhead, the
// application's own nodeSelector, and the spec of the template.
type writtenSparkRole struct {
	Instances         int32   `json:"instances"`
	PriorityClassName string  `json:"priorityClassName"`
	CoreRequest       *string `json:"coreRequest"`
	CoreLimit         *string `json:"coreLimit"`
	Memory            *string `json:"memory"`
	MemoryLimit       *string `json:"memoryLimit"`
	GPU               struct {
		Name     corev1.ResourceName `json:"name"`
		Quantity int64               `json:"quantity"`
	} `json:"gpu"`
	InitContainers []corev1.Container  `json:"initContainers"`
	Sidecars       []corev1.Container  `json:"sidecars"`
	NodeSelector   map[string]string   `json:"nodeSelector"`
	Affinity       *corev1.Affinity    `json:"affinity"`
	Tolerations    []corev1.Toleration `json:"tolerations"`
	Annotations    map[string]string   `json:"annotations"`
	Template       struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	} `json:"template"`
}

func (sparkApplications) submit(manifest *Manifest) (*Submission, error) {
	var app written[struct {
		Mode              string `json:"mode"`
		DynamicAllocation struct {
			Enabled bool `json:"enabled"`
		} `json:"dynamicAllocation"`
		Driver   writtenSparkRole `json:"driver"`
		Executor writtenSparkRole `json:"executor"`
	}]
	s, err := submission(manifest, Checks{SliceSize: true}), manifest.Decode(&app, within())
	spec := &app.Spec
	// Where the mode is not set, the webhook of the Spark operator makes it cluster.
	if cmp.Or(spec.Mode, "cluster") != "cluster" {
		s.refuse(IfQueued, specPath.Child("mode"), "%.80q is not a mode that Kueue manages: use cluster", spec.Mode)
	}
	if spec.DynamicAllocation.Enabled {
		s.refuse(IfQueued, specPath.Child("dynamicAllocation", "enabled"), "cannot be true in a job that Kueue manages: set it to false, and give executor.instances")
	}
	s.addSparkRole(driverPodSet, 1, &spec.Driver)
	s.addSparkRole(executorPodSet, s.count(specPath.Child("executor", "instances"), &spec.Executor.Instances, 0), &spec.Executor)
	return s, err
}

func (s *Submission) addSparkRole(name string, count int32, role *writtenSparkRole) {
	path := specPath.Child(name)
	requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
	s.sparkAmount(path.Child("coreRequest"), role.CoreRequest, requests, corev1.ResourceCPU)
	s.sparkAmount(path.Child("coreLimit"), role.CoreLimit, limits, corev1.ResourceCPU)
	s.sparkAmount(path.Child("memory"), role.Memory, requests, corev1.ResourceMemory)
	s.sparkAmount(path.Child("memoryLimit"), role.MemoryLimit, limits, corev1.ResourceMemory)
	if role.GPU.Name != "" && role.GPU.Quantity > 0 {
		limits[role.GPU.Name] = *resource.NewQuantity(role.GPU.Quantity, resource.DecimalSI)
	}
	spark := corev1.Container{Name: "spark-kubernetes-" + name, Resources: corev1.ResourceRequirements{Requests: requests, Limits: limits}}
	set := s.add(name, count, path, &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: overlaid(role.Template.Metadata.Annotations, role.Annotations)},
		Spec: corev1.PodSpec{
			InitContainers: role.InitContainers, Containers: append([]corev1.Container{spark}, role.Sidecars...), PriorityClassName: role.PriorityClassName,
			NodeSelector: role.NodeSelector, Affinity: role.Affinity, Tolerations: role.Tolerations,
		},
	})
	set.Written, set.AnnotationsPath = nil, path.Child("annotations")
}

// javaUnit matches an amount of memory as Java writes it. Kueue understands the unit only in lower case.
var javaUnit = regexp.MustCompile(`^(.*)([kmgtp])b?$`)

func (s *Submission) sparkAmount(path *field.Path, text *string, into corev1.ResourceList, name corev1.ResourceName) {
	if text == nil {
		return
	}
	written, example := *text, `"500m" or "2"`
	if name == corev1.ResourceMemory {
		example = `"512m" or "4g", with the unit in lower case`
		if parts := javaUnit.FindStringSubmatch(strings.ToLower(written)); parts != nil {
			written = strings.TrimSuffix(written, strings.TrimPrefix(parts[0], parts[1])) + strings.ToUpper(parts[2]) + "i"
		}
	}
	amount, err := quantity.Parse(written)
	if into[name] = amount; err != nil || amount.Sign() < 0 {
		s.refuse(IfQueued, path, "%.80q is not an amount that Kueue can read: write one such as %s", *text, example)
	}
}
