// Package programs provides the programs and charts that the sandbox runs. Each is built or
// installed once, into a cache that all clones and concurrent processes share.
package programs

import (
	"context"
	"io"
	"path/filepath"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
)

// Program is an executable, and where it can come from.
type Program struct {
	Name string
	// Conda is preferred when micromamba is on PATH, since installing is far quicker than compiling.
	Conda *Conda
	Go    *Go
}

// Conda is a package of conda-forge.
type Conda struct{ Package, Version string }

// The programs of a cluster.
var (
	APIServer         = kubernetes("kube-apiserver", "kubernetes-server")
	ControllerManager = kubernetes("kube-controller-manager", "kubernetes-server")
	Scheduler         = kubernetes("kube-scheduler", "kubernetes-server")
	Kubectl           = kubernetes("kubectl", "kubernetes-client")
	Etcd              = Program{
		Name:  "etcd",
		Conda: &Conda{Package: "etcd", Version: "3.4.16"},
		Go:    &Go{Module: "kubernetes", Package: "go.etcd.io/etcd/server/v3"},
	}
	Helm = Program{
		Name:  "helm",
		Conda: &Conda{Package: "kubernetes-helm", Version: "3.19.0"},
		Go: &Go{Module: "helm", Package: "helm.sh/helm/v3/cmd/helm",
			Variables: []string{"helm.sh/helm/v3/internal/version.version=$VERSION"}},
	}
	// Helm4 is the major that Argo CD renders with from 3.5.
	Helm4 = Program{
		Name:  "helm",
		Conda: &Conda{Package: "kubernetes-helm", Version: "4.2.0"},
		Go:    &Go{Module: "helm4", Package: "helm.sh/helm/v4/cmd/helm"},
	}
	ArgoCD = argoCD()
)

// The controllers of jobs. Their module pins the same versions as Kueue's, so that Go compiles what they share only once.
var (
	JobSet          = jobController("jobset", "sigs.k8s.io/jobset")
	LeaderWorkerSet = jobController("lws", "sigs.k8s.io/lws/cmd")
	Trainer         = jobController("trainer", "github.com/kubeflow/trainer/v2/cmd/trainer-controller-manager")
	// KubeRay has a module of its own, because it does not compile with Kueue's controller-runtime.
	KubeRay = Program{Name: "kuberay", Go: &Go{Module: "kuberay", Package: "github.com/ray-project/kuberay/ray-operator"}}
)

func jobController(name, mainPackage string) Program {
	return Program{Name: name, Go: &Go{Module: "jobs", Package: mainPackage}}
}

func kubernetes(name, condaPackage string) Program {
	return Program{
		Name:  name,
		Conda: &Conda{Package: condaPackage, Version: "1.34.3"},
		Go: &Go{Module: "kubernetes", Package: "k8s.io/kubernetes/cmd/" + name,
			Variables: []string{"k8s.io/component-base/version.gitVersion=$VERSION"}},
	}
}

// Kueue is the controller of a Kueue release, such as 0.19.1.
func Kueue(version string) Program {
	return Program{Name: "kueue", Go: &Go{
		Module: "kueue", Package: kueueModule + "/cmd/kueue", Version: "v" + version, Unstable: "sigs.k8s.io/cluster-inventory-api",
		Variables: []string{
			kueueModule + "/pkg/version.GitVersion=$VERSION",
			kueueModule + "/pkg/visibility.certDir=visibility", // the default is /visibility, which needs root
		},
	}}
}

// Path returns the executable, first installing or building it if it is not cached. progress may be nil.
func (p Program) Path(ctx context.Context, progress io.Writer) (string, error) {
	if p.Conda != nil && useConda() {
		return p.install(ctx, progress)
	}
	return p.build(ctx, progress)
}

func (p Program) install(ctx context.Context, progress io.Writer) (string, error) {
	spec := p.Conda.Package + "=" + p.Conda.Version
	prefix, err := cached(ctx, "conda-"+p.Conda.Package+"-"+p.Conda.Version, func(dir string) error {
		defer Step(progress, "Installing %s from conda-forge", spec)()
		_, err := process.Output(ctx, "", "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", spec)
		return err
	})
	return filepath.Join(prefix, "bin", p.Name), err
}
