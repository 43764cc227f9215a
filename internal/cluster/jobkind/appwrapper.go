package jobkind

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/kueuestack/kueuestack/internal/text/quantity"
)

const (
	appWrapperLabel = "workload.codeflare.dev/appwrapper"
	createFailed    = "CreateFailed"
)

var appWrapperKind = Kind{
	Kind: "AppWrapper", Resource: schema.GroupVersionResource{Group: "workload.codeflare.dev", Version: "v1beta2", Resource: "appwrappers"},
	Framework: "workload.codeflare.dev/appwrapper", Controller: "the AppWrapper controller", SuspendField: suspend, integration: appWrappers{},
}

type appWrapper = custom[appWrapperSpec, appWrapperStatus]

type appWrapperSpec struct {
	Suspend bool `json:"suspend,omitempty"`
}

type appWrapperStatus struct {
	Phase      string     `json:"phase,omitempty"`
	Conditions conditions `json:"conditions,omitempty"`
	Components []struct {
		PodSets []struct {
			Replicas *int32 `json:"replicas,omitempty"`
		} `json:"podSets"`
	} `json:"componentStatus,omitempty"`
}

type appWrappers struct{}

func (appWrappers) empty() Object { return &appWrapper{} }

// The components cannot change, and their priority class is not read.
func (appWrappers) status(object Object) Status {
	wrapper := object.(*appWrapper)
	state := &wrapper.Status
	status := suspendable(wrapper.Spec.Suspend, suspend)
	status.Finished = state.Phase == "Succeeded" || state.Phase == "Failed" && !state.Conditions.anyTrue("ResourcesDeployed")
	status.Active = state.Conditions.anyTrue("QuotaReserved")
	status.Refusal = state.Conditions.refusal(condition{Type: "Unhealthy", Status: "True", Reason: createFailed})
	for _, component := range state.Components {
		for _, set := range component.PodSets {
			status.Parts = append(status.Parts, unreported(fmt.Sprintf("%s-%d", wrapper.Name, len(status.Parts)), ptr.Deref(set.Replicas, 1)))
		}
	}
	return status
}

func (appWrappers) reduce(object Object) Object {
	wrapper := object.(*appWrapper).clone()
	wrapper.Status.Conditions.dropMessages(createFailed)
	return wrapper
}

func (appWrappers) childOf(object metav1.Object) (job string) {
	return object.GetLabels()[appWrapperLabel]
}

// component is an object of any kind in an AppWrapper. A path into it starts with "template".
type component struct {
	Declared []wrappedPodSet `json:"podSets"`
	Object   map[string]any  `json:"template"`
}

type wrappedPodSet struct {
	Path     string `json:"path"`
	Replicas *int32 `json:"replicas"`
}

func (appWrappers) submit(manifest *Manifest) (*Submission, error) {
	var wrapper written[struct {
		Components []component `json:"components"`
	}]
	s, err := submission(manifest, Checks{}), manifest.Decode(&wrapper, within())
	for i := range wrapper.Spec.Components {
		c, path := &wrapper.Spec.Components[i], specPath.Child("components").Index(i)
		sets := c.Declared
		if len(sets) == 0 {
			sets = c.inferred()
		}
		for _, set := range sets {
			s.addWrapped(fmt.Sprintf("%s-%d", manifest.Meta.Name, len(s.PodSets)), path, c, set)
		}
	}
	return s, err
}

func (s *Submission) addWrapped(name string, path *field.Path, c *component, set wrappedPodSet) {
	found, _ := c.at(set.Path).(map[string]any)
	if path = path.Child(set.Path); found["spec"] == nil {
		s.refuse(Always, path, "is not a pod template: add one, or correct the path in podSets")
		return
	}
	var template corev1.PodTemplateSpec
	unknown, err := quantity.DecodeStrict(map[string]any{"metadata": found["metadata"], "spec": found["spec"]}, &template)
	if err != nil {
		s.refuse(Always, path, "is not a pod template: %v", err)
		return
	}
	for _, field := range unknown {
		s.refuse(Always, path.Child(field), "unknown field: check its spelling and its indentation, or remove it")
	}
	added := s.add(name, s.count(path, set.Replicas, 1), path, &template)
	added.NamePath = field.NewPath("metadata", "name")
	// AppWrapper does not show Kueue these fields.
	pod := &added.Template.Spec
	pod.Resources, pod.RuntimeClassName, pod.ResourceClaims = nil, nil, nil
	for i := range pod.InitContainers {
		pod.InitContainers[i].RestartPolicy = nil
	}
}

// inferred finds the pod sets by AppWrapper's rules, which are not Kueue's for the same kinds: a RayJob has no
// submitter, and numOfHosts does not count.
func (c *component) inferred() (sets []wrappedPodSet) {
	add := func(path string, replicas int32) { sets = append(sets, wrappedPodSet{Path: path, Replicas: &replicas}) }
	jobPods := func(spec string) int32 {
		return min(c.number(spec+".parallelism", 1), c.number(spec+".completions", math.MaxInt32))
	}
	replicated := func(path string) {
		if c.at(path+".template") != nil {
			add(path+".template", c.number(path+".replicas", 1))
		}
	}
	ray := func(spec string) {
		add(spec+".headGroupSpec.template", 1)
		for _, group := range c.items(spec + ".workerGroupSpecs") {
			replicated(group)
		}
	}
	switch fmt.Sprint(c.Object["apiVersion"], " ", c.Object["kind"]) {
	case "v1 Pod":
		add("template", 1)
	case "apps/v1 Deployment", "apps/v1 StatefulSet":
		replicated("template.spec")
	case "batch/v1 Job":
		add("template.spec.template", jobPods("template.spec"))
	case "jobset.x-k8s.io/v1alpha2 JobSet":
		for _, job := range c.items("template.spec.replicatedJobs") {
			add(job+".template.spec.template", product(c.number(job+".replicas", 1), jobPods(job+".template.spec")))
		}
	case "kubeflow.org/v1 PyTorchJob":
		replicated("template.spec.pytorchReplicaSpecs.Master")
		replicated("template.spec.pytorchReplicaSpecs.Worker")
	case "ray.io/v1 RayCluster":
		ray("template.spec")
	case "ray.io/v1 RayJob":
		ray("template.spec.rayClusterSpec")
	}
	return sets
}

// at follows a path such as template.spec.replicatedJobs[0].template, and returns nil if it leads nowhere.
func (c *component) at(path string) any {
	var value any = map[string]any{"template": c.Object}
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// items returns the path of each item of a list.
func (c *component) items(path string) (paths []string) {
	list, _ := c.at(path).([]any)
	for i := range list {
		paths = append(paths, fmt.Sprintf("%s[%d]", path, i))
	}
	return paths
}

func (c *component) number(path string, otherwise int32) int32 {
	if value, found := c.at(path).(int64); found {
		return int32(max(math.MinInt32, min(value, math.MaxInt32)))
	}
	return otherwise
}
