package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/test/demo/platform"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

const (
	pool, gpu = "example.com/pool", "nvidia.com/gpu"

	racks, racksInBlock, nodesInRack = 8, 4, 6
	servingNodes                     = 4

	stackName   = "gpu-cluster"
	kueueConfig = "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}"
)

//go:embed stack.yaml
var stack []byte

var teams = []string{"ads", "assistant", "biology", "climate", "evals", "interns", "language", "robotics", "search", "speech", "translate", "vision"}

// changes are what happens beside the Jobs.
func (s *stage) changes() []step {
	return []step{
		{30 * h, "the nodes, the teams and the stack", s.build},
		{29 * h, "two servers", func(ctx context.Context) error {
			return errors.Join(s.serve(ctx, "assistant", "chat-api", 4), s.serve(ctx, "search", "embed-api", 3))
		}},
		{100 * m, "r8-n6 fails", func(ctx context.Context) error {
			return s.Client.Status().Patch(ctx, node("r8-n6"), client.RawPatch(types.MergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)))
		}},
		{80 * m, "r3-n6 is cordoned", func(ctx context.Context) error {
			return s.Client.Patch(ctx, node("r3-n6"), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`)))
		}},
		{45 * m, "a notebook starts outside Kueue", func(ctx context.Context) error {
			notebook := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "interns", Name: "notebook"}, Spec: job("", "", 1).Spec.Template.Spec}
			notebook.Spec.NodeName = "r8-n5"
			return s.Client.Create(ctx, notebook)
		}},
	}
}

func node(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

func (s *stage) build(ctx context.Context) error {
	var errs []error
	add := func(name string, labels map[string]string, capacity ...string) {
		_, err := s.AddNode(ctx, sandbox.Node{Name: name, Labels: labels, Capacity: harness.Resources(capacity...)})
		errs = append(errs, err)
	}
	for i := range racks * nodesInRack {
		rack, block := fmt.Sprint("r", i/nodesInRack+1), fmt.Sprint("b", i/nodesInRack/racksInBlock+1)
		add(fmt.Sprintf("%s-n%d", rack, i%nodesInRack+1), map[string]string{pool: "h100", platform.Block: block, platform.Rack: rack}, gpu, "8", "cpu", "96", "memory", "1Ti")
	}
	for i := range servingNodes {
		add(fmt.Sprint("l4-", i+1), map[string]string{pool: "l4"}, gpu, "4", "cpu", "48", "memory", "192Gi")
	}
	for _, team := range teams {
		errs = append(errs, s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team}}))
	}
	if err := errors.Join(append(errs, s.Apply(ctx, stack))...); err != nil {
		return err
	}
	return s.WaitFor(ctx, "the stack to turn Ready", func(ctx context.Context) error {
		var live v1alpha1.KueueStack
		if err := s.Client.Get(ctx, client.ObjectKey{Name: stackName}, &live); err != nil || meta.IsStatusConditionTrue(live.Status.Conditions, v1alpha1.ConditionReady) {
			return err
		}
		return fmt.Errorf("its conditions are %+v", live.Status.Conditions)
	})
}

func (s *stage) serve(ctx context.Context, team, name string, replicas int32) error {
	template := harness.Job("", "", "", harness.NodeSelector(pool, "l4"), harness.Requests(gpu, "2", "cpu", "16", "memory", "64Gi")).Spec.Template
	template.Labels, template.Spec.RestartPolicy = map[string]string{"app": name}, corev1.RestartPolicyAlways
	if err := s.Client.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: name, Labels: map[string]string{cluster.QueueLabel: "serving"}},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}); err != nil {
		return err
	}
	return s.WaitForRollout(ctx, team, name)
}
