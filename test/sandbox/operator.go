package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox/kubelet"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// The operator, as config/default deploys it.
const (
	OperatorNamespace  = "kueuestack-system"
	OperatorDeployment = "kueuestack-controller-manager"
	OperatorUser       = "system:serviceaccount:" + OperatorNamespace + ":kueuestack-controller-manager"
)

// RetirementGracePeriod is short, so that no test waits minutes for a deletion. A pod's own argument overrides it.
const RetirementGracePeriod = 3 * time.Second

const manager = "manager"

// InstallOperator builds this clone's manager, applies config/default, and waits until the operator is ready.
func (c *Cluster) InstallOperator(ctx context.Context) error {
	manifests, err := c.kustomize(ctx, "default")
	if err != nil {
		return err
	}
	return c.InstallOperatorFrom(ctx, manifests)
}

// InstallOperatorFrom is InstallOperator with other manifests. Their image still runs this clone's manager.
func (c *Cluster) InstallOperatorFrom(ctx context.Context, manifests []byte) error {
	return c.deployOperator(ctx, manifests, false)
}

// RestartOperator rebuilds the manager, applies config/default again, and replaces the operator's pods.
func (c *Cluster) RestartOperator(ctx context.Context) error {
	manifests, err := c.kustomize(ctx, "default")
	if err != nil {
		return err
	}
	return c.deployOperator(ctx, manifests, true)
}

func (c *Cluster) deployOperator(ctx context.Context, manifests []byte, replacePods bool) error {
	if err := c.LoadManager(ctx); err != nil {
		return err
	}
	defer programs.Step(c.progress, "Deploying the operator")()
	if err := c.Apply(ctx, manifests); err != nil {
		return err
	}
	if replacePods {
		if err := c.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(OperatorNamespace)); err != nil {
			return err
		}
	}
	return c.WaitForRollout(ctx, OperatorNamespace, OperatorDeployment)
}

// LoadManager gives the cluster its own copy of the manager, as pushing an image would.
func (c *Cluster) LoadManager(ctx context.Context) error {
	built, err := programs.Own(ctx, c.progress, manager)
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	path := c.path("bin", manager)
	return errors.Join(os.WriteFile(path+".new", binary, 0o700), os.Rename(path+".new", path))
}

func (c *Cluster) installOwnCRDs(ctx context.Context) error {
	manifests, err := c.kustomize(ctx, "crd")
	if err != nil {
		return err
	}
	if err := c.Apply(ctx, manifests); err != nil {
		return err
	}
	return c.WaitFor(ctx, "the CRDs to be served", func(ctx context.Context) error {
		return errors.Join(c.Client.List(ctx, &v1alpha1.KueueStackList{}), c.Client.List(ctx, &v1alpha1.AdmissionReportList{}))
	})
}

func (c *Cluster) kustomize(ctx context.Context, folder string) ([]byte, error) {
	root, err := programs.RepositoryRoot()
	if err != nil {
		return nil, err
	}
	return c.tool(ctx, programs.Kubectl, "kustomize", filepath.Join(root, "config", folder))
}

// managerRuntime runs the manager with the pod's arguments, and each address that it binds moved to loopback.
func (c *Cluster) managerRuntime(_ context.Context, launch *kubelet.Launch) (kubelet.Command, error) {
	command := kubelet.Command{Path: c.path("bin", manager), Args: []string{"--retirement-grace-period=" + RetirementGracePeriod.String()}}
	for _, arg := range launch.Pod.Spec.Containers[0].Args {
		if flag, value, _ := strings.Cut(arg, "="); strings.HasSuffix(flag, "-bind-address") {
			address, err := launch.MapAddress(value)
			if err != nil {
				return command, err
			}
			if arg = flag + "=" + address; flag == "--metrics-bind-address" {
				command.MetricsAddress = address
			}
		}
		if file, found := strings.CutPrefix(arg, "--argocd-kubeconfig="); found {
			arg = "--argocd-kubeconfig=" + filepath.Join(launch.Root, file)
		}
		command.Args = append(command.Args, arg)
	}
	return command, nil
}
