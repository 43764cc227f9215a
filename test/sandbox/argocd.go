package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/alicebob/miniredis/v2"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// ArgoCDNamespace is where Argo CD looks for Applications.
const ArgoCDNamespace = "argocd"

// argoCDSettings is the least that Argo CD starts with.
const argoCDSettings = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: %q}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

// InstallArgoCD starts Argo CD's repo server and application controller, and publishes Kueue's chart for them.
func (c *Cluster) InstallArgoCD(ctx context.Context) error {
	if len(c.servers) == 0 {
		return errAttached
	}
	for _, program := range []programs.Program{programs.ArgoCD, programs.Kueue(programs.KueueVersion)} {
		if _, err := program.Path(ctx, c.progress); err != nil {
			return err
		}
	}
	defer programs.Step(c.progress, "Starting Argo CD")()
	if err := errors.Join(c.configureArgoCD(ctx), c.PublishChart(ctx, c.Registry, programs.KueueVersion)); err != nil {
		return err
	}
	redis, redisErr := c.startRedis()
	port, portErr := process.FreePort()
	kubeconfig, userErr := c.UserKubeconfig("argocd", "system:masters")
	home := c.path("argocd")
	if err := errors.Join(redisErr, portErr, userErr, os.MkdirAll(home, 0o700)); err != nil {
		return err
	}
	start := func(role string, args ...string) error {
		return c.startServer(ctx, role, programs.ArgoCD, []string{
			"ARGOCD_BINARY_NAME=" + role, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
			"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(home, "ask-pass.sock"), "ARGOCD_PLUGINSOCKFILEPATH=" + home,
			"HOME=" + home, "TMPDIR=" + home, "KUBECONFIG=" + kubeconfig, "SSL_CERT_FILE=" + c.pair(authority).CertFile(),
			"GOGC=300", // each refresh parses megabytes of Kueue's CRDs, on cores that the tests need
			"PATH=" + c.BinDir() + string(os.PathListSeparator) + os.Getenv("PATH"),
		}, append(args, "--redis="+redis, "--metrics-port=0", "--loglevel=warn")...)
	}
	if err := start("argocd-repo-server", "--address="+process.Loopback, "--port="+strconv.Itoa(port),
		"--metrics-address="+process.Loopback, "--disable-tls"); err != nil {
		return err
	}
	if err := c.WaitFor(ctx, "Argo CD's repo server", func(context.Context) error {
		connection, err := net.Dial("tcp", process.Address(port))
		if err != nil {
			return err
		}
		return connection.Close()
	}); err != nil {
		return err
	}
	return start("argocd-application-controller", "--namespace="+ArgoCDNamespace, "--application-namespaces=*",
		"--repo-server="+process.Address(port), "--repo-server-plaintext", "--repo-server-timeout-seconds=180")
}

func (c *Cluster) configureArgoCD(ctx context.Context) error {
	source, err := programs.ArgoCD.Go.SourceDir(ctx)
	if err != nil {
		return err
	}
	for _, name := range []string{"application-crd.yaml", "appproject-crd.yaml"} {
		crd, err := os.ReadFile(filepath.Join(source, "manifests", "crds", name))
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, crd); err != nil {
			return err
		}
	}
	if err := c.applyNamespace(ctx, ArgoCDNamespace); err != nil {
		return err
	}
	return c.Apply(ctx, fmt.Appendf(nil, argoCDSettings, rand.Text()))
}

func (c *Cluster) startRedis() (address string, err error) {
	redis, err := miniredis.Run()
	if err != nil {
		return "", err
	}
	c.background(func(ctx context.Context) {
		defer redis.Close()
		// miniredis expires keys only when told that time has passed.
		wait.UntilWithContext(ctx, func(context.Context) { redis.FastForward(time.Second) }, time.Second)
	})
	return redis.Addr(), nil
}
