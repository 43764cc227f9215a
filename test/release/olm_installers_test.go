//go:build installers

package release

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// keepRefreshing does what the last release does not: Argo CD 3 can take a new CRD for unhealthy, and not look again for minutes.
func keepRefreshing(e *harness.Env) (stop func()) {
	ctx, stop := context.WithCancel(e.T.Context())
	app := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.ArgoCDNamespace, Name: "kueue"}}
	app.SetGroupVersionKind(application.GroupVersionKind)
	refresh := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "normal"}}}`, application.RefreshAnnotation))
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		_ = e.Client.Patch(ctx, app.DeepCopy(), refresh) // It fails until the Application exists.
	}, 15*time.Second)
	return stop
}

// TestInstallersOLM follows docs/setup/olm.md on OLM v0: it installs the last release, upgrades it, uninstalls, and installs again.
func TestInstallersOLM(t *testing.T) {
	e := harness.Start(t, sandbox.Options{ArgoCD: true, SmallChart: true, NoCRDs: true})
	released, dist := must(programs.Released(t.Context(), nil))(t), makeDist(t)
	plugin := unpackPlugin(t, dist)
	startOLM(e)

	// The sandbox puts a flag of its own first, which that release does not have.
	e.Must(os.WriteFile(filepath.Join(e.BinDir(), "manager"), fmt.Appendf(nil, "#!/bin/sh\nshift\nexec %q \"$@\"\n", filepath.Join(released, "manager")), 0o700))
	subscribe(e, filepath.Join(released, "dist"), programs.ReleasedVersion)
	stopRefreshing := keepRefreshing(e)
	job := runMainJob(e, plugin)
	stopRefreshing()
	running := keepsRunning(e, job)
	explains := func(name string) {
		t.Helper()
		blocked := harness.Job(job.Namespace, name, job.Namespace, harness.Pods(4))
		e.Create(blocked)
		waitExplained(e, plugin, blocked)
		e.WaitStack(stackName, v1alpha1.ConditionReady, metav1.ConditionTrue, "")
		e.Delete(blocked)
		e.WaitStack(stackName, v1alpha1.ConditionWorkloadsBlocked, metav1.ConditionFalse, "")
	}

	e.Must(e.LoadManager(t.Context()))
	subscribe(e, dist, releaseVersion)
	e.MustKubectl("wait", "--for=delete", "-n", sandbox.OperatorNamespace, "csv/kueuestack.v"+programs.ReleasedVersion, "--timeout=70s")
	explains("after-upgrade")
	running("the upgrade")
	t.Run("TheWholeBundleIsInPlace", func(t *testing.T) { testBundleIsInPlace(e.For(t), dist) })
	t.Run("ManagerRights", func(t *testing.T) { testManagerRightsUnderOLM(e.For(t)) })
	t.Run("WiderRoles", func(t *testing.T) { testOLMWidensRoles(e.For(t), job.Namespace) })

	stacks := keepsStacks(e)
	e.MustKubectl("delete", "-n", sandbox.OperatorNamespace, "subscription/kueuestack", "csv/kueuestack.v"+releaseVersion)
	e.WaitGone(managerDeployment())
	running("the uninstall")
	stacks("the uninstall")

	subscribe(e, dist, releaseVersion)
	explains("after-reinstall")
	running("a new install")

	testHubIsUsed(e, func() {
		patch := regexp.MustCompile(`(?s)-p '(.*?)'`).FindStringSubmatch(readFile(t, manualFolder, "setup", "olm.md"))[1]
		// The sandbox mounts volumes below the manager's working directory.
		e.MustKubectl("patch", "subscription", "kueuestack", "-n", sandbox.OperatorNamespace, "--type=merge", "-p", strings.Replace(patch, "value: /", "value: ", 1))
	})
}

// startOLM runs both operators with the rights that OLM's own chart gives them, which are an administrator's.
func startOLM(e *harness.Env) {
	e.T.Helper()
	applyFrom(e, programs.OLMOperator, "deploy/chart/crds/*")
	e.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: olm}}
---
{apiVersion: operators.coreos.com/v1, kind: OLMConfig, metadata: {name: cluster}}`)
	kubeconfig := e.User("olm", "system:masters")
	serve(e, programs.OLMOperator, kubeconfig, "--namespace=olm")
	serve(e, programs.CatalogOperator, kubeconfig, "--namespace=olm")
}

// subscribe applies a release's v0.yaml, with the address of a served catalog in place of the catalog's image.
func subscribe(e *harness.Env, dist, version string) {
	t := e.T
	t.Helper()
	port := must(process.FreePort())(t)
	serve(e, programs.Opm, "", "serve", inlineCatalog(t, dist), "--port="+strconv.Itoa(port), "--pprof-addr=", "--termination-log=termination.log")
	e.Eventually("the catalog to be served", func() error {
		connection, err := net.Dial("tcp", process.Address(port))
		if err != nil {
			return err
		}
		return connection.Close()
	})
	manifests := regexp.MustCompile(`image: .*`).ReplaceAllString(readFile(t, dist, "olm", "v0.yaml"), "address: "+process.Address(port))
	e.WithStdin(manifests).MustKubectl("apply", "-f", "-")
	waitField(e, sandbox.OperatorNamespace, "subscription/kueuestack", "{.status.installedCSV} {.status.state} {.status.conditions}", "kueuestack.v"+version+" AtLatestKnown")
	waitField(e, sandbox.OperatorNamespace, "csv/kueuestack.v"+version, "{.status.phase}: {.status.message}", "Succeeded:")
	if image := managerImage(e); !strings.HasSuffix(image, ":v"+version) {
		t.Fatalf("the manager is %s, want version %s", image, version)
	}
}

// inlineCatalog is a release's catalog with the bundle's objects in place of its image, which the sandbox could not unpack.
func inlineCatalog(t *testing.T, dist string) string {
	t.Helper()
	opm := must(programs.Opm.Path(t.Context(), nil))(t)
	run(t, dist, nil, opm, "validate", "catalog/configs")
	entries := strings.Split(readFile(t, dist, "catalog", "configs", "kueuestack", "catalog.yaml"), "\n---\n")
	rendered := run(t, dist, nil, opm, "render", "./bundle", "--output=yaml")

	// OLM resolves by these, so those that we write must be those that opm derives.
	resolvedBy := func(entry string) (found []string) {
		var bundle struct {
			Name       string
			Properties []struct {
				Type  string
				Value json.RawMessage
			}
		}
		if err := yaml.Unmarshal([]byte(entry), &bundle); err != nil {
			t.Fatal(err)
		}
		for _, property := range bundle.Properties {
			if property.Type != "olm.bundle.object" && property.Type != "olm.csv.metadata" {
				found = append(found, fmt.Sprintf("%s %s %s", bundle.Name, property.Type, property.Value))
			}
		}
		return slices.Sorted(slices.Values(found))
	}
	last := len(entries) - 1
	if ours, opms := resolvedBy(entries[last]), resolvedBy(rendered); len(ours) == 0 || !slices.Equal(ours, opms) {
		t.Errorf("the catalog has the properties %q, and opm derives %q", ours, opms)
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "catalog.yaml"), strings.Join(entries[:last], "\n---\n")+"\n"+rendered)
	return dir
}

// testBundleIsInPlace shows that the objects beside the CSV were upgraded, and did not go with the old CSV.
func testBundleIsInPlace(e *harness.Env, dist string) {
	for _, path := range must(filepath.Glob(filepath.Join(dist, "bundle", "manifests", "*")))(e.T) {
		want := decodeObject(e.T, readFile(e.T, path))
		if want.GetKind() == "ClusterServiceVersion" {
			continue
		}
		got := want.DeepCopy()
		got.SetNamespace(sandbox.OperatorNamespace)
		e.Get(got)
		for _, field := range []string{"spec", "rules"} {
			if !equality.Semantic.DeepDerivative(want.Object[field], got.Object[field]) {
				e.T.Errorf("the %s of %s %s is not the bundle's", field, want.GetKind(), want.GetName())
			}
		}
	}
}

// testManagerRightsUnderOLM allows for the one right that OLM gives every operator.
func testManagerRightsUnderOLM(e *harness.Env) {
	writable["operators.coreos.com"] = []string{"operatorconditions"}
	defer delete(writable, "operators.coreos.com")
	testManagerRights(e)
}

// testOLMWidensRoles holds the manual's warning to the facts.
func testOLMWidensRoles(e *harness.Env, namespace string) {
	e.MustKubectl("create", "clusterrolebinding", "everywhere", "--clusterrole=edit", "--user=everywhere")
	e.MustKubectl("create", "rolebinding", "tenant", "--clusterrole=edit", "--user=tenant", "-n", namespace)
	e.Eventually("OLM's roles to be aggregated", func() error {
		for _, user := range []string{"everywhere", "tenant"} {
			if out := e.Kubectl("auth", "can-i", "update", "admissionreports", "-n", namespace, "--as", user); out.ExitCode != 0 {
				return fmt.Errorf("%s gets %+v", user, out)
			}
		}
		return nil
	})
	for user, allowed := range map[string]bool{"everywhere": true, "tenant": false} {
		if out := e.Kubectl("annotate", "--dry-run=server", "kueuestack", stackName, "a=b", "--as", user); (out.ExitCode == 0) != allowed {
			e.T.Errorf("%s may write a stack: %t, but gets %+v", user, allowed, out)
		}
	}
}
