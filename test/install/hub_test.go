package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// The cluster's name in Argo CD, and the name that config/hub then gives its Application, project and ServiceAccount.
const (
	west      = "west"
	westKueue = "kueue-" + west
)

// fleet is a hub with Argo CD and an operator of its own, and a cluster that it serves.
type fleet struct {
	hub, west  *platform
	repository string
}

// TestCentralArgoCD installs the sample for twelve teams from a hub, whose chart is in an https Helm repository.
// Each step goes on from the one before.
func TestCentralArgoCD(t *testing.T) {
	f := &fleet{
		hub:  &platform{harness.Start(t, sandbox.Options{Operator: true, ArgoCD: true, SmallChart: true})},
		west: &platform{harness.Start(t, sandbox.Options{NoCRDs: true, CRDs: []sandbox.CRDs{sandbox.ProvisioningRequestCRD}})},
	}
	defer f.west.explainFailure()
	defer f.hub.explainFailure()
	for i, step := range []func(){
		f.connect, f.addTeams, f.theRoleIsNarrow, f.theHubItselfIsRefused, f.namesakesKeepApart,
		f.aWrongDestinationIsNotReady, f.onlyArgoCDSyncs, f.theTeamsRunJobs, f.aJobBursts, f.theHubGoesAway,
	} {
		start := time.Now()
		step()
		t.Logf("Step %d took %s", i+1, time.Since(start).Round(time.Second))
	}
}

func (f *fleet) read(file string) string {
	text, err := os.ReadFile("../../config/" + file)
	f.hub.Must(err)
	return string(text)
}

// connect follows docs/setup/central-argocd.md, but for one mistake: the name west leads to the hub.
func (f *fleet) connect() {
	ctx := f.hub.T.Context()
	var err error
	f.repository, err = f.hub.ServeHelmRepository(ctx, programs.KueueVersion)
	f.hub.Must(err)
	f.hub.Apply(f.read("hub/policy.yaml"))
	f.hub.Apply(strings.NewReplacer("my-cluster", west, "- "+v1alpha1.DefaultChartRepository, "- "+f.repository).Replace(f.read("hub/cluster.yaml")))
	f.register(f.hub)

	f.west.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox.OperatorNamespace}})
	f.west.MustKubectl("create", "secret", "generic", "argocd-hub", "-n", sandbox.OperatorNamespace, "--from-file=kubeconfig="+f.credentials())
	f.west.Must(f.west.InstallOperatorFrom(ctx, []byte(f.west.MustKubectl("kustomize", "../../config/hub/operator"))))
}

func (f *fleet) credentials() string { return f.hub.ServiceAccount("kueuestack-clusters", westKueue) }

// register tells Argo CD that west is this cluster.
func (f *fleet) register(target *platform) {
	config := rest.CopyConfig(target.Config)
	f.hub.Must(rest.LoadTLSFiles(config))
	access, err := json.Marshal(map[string]map[string][]byte{"tlsClientConfig": {"caData": config.CAData, "certData": config.CertData, "keyData": config.KeyData}})
	f.hub.Must(err)
	f.hub.Apply(`
apiVersion: v1
kind: Secret
metadata: {name: %[1]s, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: %[1]s, server: %[2]q, config: %[3]q}`, west, target.Server, access)
}

// addTeams gives the cluster the sample's namespaces and nodes.
func (f *fleet) addTeams() {
	for _, queue := range f.sample().Spec.Queues {
		f.west.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: queue.Name, Labels: map[string]string{"team": queue.Name}}})
	}
	f.addPool("h100", 12)
	f.addPool("a100", 8)
	f.west.AddNode(sandbox.Node{Name: systemNode, Labels: map[string]string{"example.com/pool": systemNode}})
}

// addPool adds racks of four nodes with 8 GPUs each.
func (f *fleet) addPool(pool string, nodes int) {
	for i := range nodes {
		f.west.AddNode(sandbox.Node{
			Name: fmt.Sprint(pool, "-", i), Capacity: harness.Resources("cpu", "192", "memory", "2Ti", "nvidia.com/gpu", "8"),
			Labels: map[string]string{"example.com/pool": pool, "example.com/block": pool, "example.com/rack": fmt.Sprint(pool, "-", i/4)},
		})
	}
}

func (f *fleet) sample() *v1alpha1.KueueStack {
	return clustertest.Decode[v1alpha1.KueueStack](f.hub.T, f.read("samples/twelve-teams.yaml"))
}

// declare applies the sample to a cluster, with the install for west, after the edits.
func (f *fleet) declare(target *platform, edits ...edit) {
	spec := f.sample().Spec
	spec.Install.ChartRepository, spec.Install.Version = f.repository, strings.TrimSuffix(programs.EarlierKueueVersion, "0")+"*"
	spec.Install.ArgoCD = v1alpha1.ArgoCD{ApplicationName: westKueue, Project: westKueue, Destination: v1alpha1.Destination{Name: west}}
	// Only west has such a node, so a Kueue that goes to the hub does not start there.
	spec.Install.Placement = &v1alpha1.Placement{NodeSelector: v1alpha1.Labels{"example.com/pool": systemNode}}
	for _, change := range edits {
		change(&spec)
	}
	target.write(spec)
}

func (f *fleet) application() *unstructured.Unstructured {
	object := applicationStub()
	object.SetName(westKueue)
	return object
}

func (f *fleet) theRoleIsNarrow() {
	as := f.hub.As(f.credentials())
	for _, request := range []string{"list applications", "get applications/other", "create applications", "patch appprojects/" + westKueue, "get secrets/" + west} {
		if got := as.Kubectl(append([]string{"auth", "can-i", "-n", sandbox.ArgoCDNamespace}, strings.Fields(request)...)...); !strings.HasPrefix(got.Stdout, "no") {
			f.hub.T.Errorf("can west %s on the hub: %+v", request, got)
		}
	}
	if got := f.west.Kubectl("auth", "can-i", "get", "secrets", "-n", sandbox.OperatorNamespace, "--as", sandbox.OperatorUser); !strings.HasPrefix(got.Stdout, "no") {
		f.west.T.Errorf("can the operator read Secrets: %+v", got)
	}
	f.declare(f.west, func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Project = "default" })
	f.west.expectNotSynced(v1alpha1.ReasonApplicationNotApplied, "set spec.install.argoCD.project to "+westKueue)
}

func (f *fleet) theHubItselfIsRefused() {
	f.declare(f.west, func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Destination = v1alpha1.Destination{} })
	f.west.expect(stackName, v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonWrongDestination, "its own cluster")
	f.hub.WaitGone(f.application())
}

// namesakesKeepApart gives both clusters a stack of one name, which names one Application, and may take and delete all it can.
func (f *fleet) namesakesKeepApart() {
	greedy := func(spec *v1alpha1.KueueStackSpec) {
		spec.AdoptionPolicy, spec.DeletionPolicy = v1alpha1.AdoptAlways, v1alpha1.DeletionDelete
	}
	// The project does not allow these destinations, so nothing is installed.
	at := func(name string) edit {
		return func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Destination.Name = name }
	}
	leaves := func(intruder *platform, destination string) {
		before, after := f.application(), f.application()
		f.hub.Get(before)
		f.declare(intruder, greedy, at(destination))
		intruder.expect(stackName, v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonOwnershipConflict, "another cluster")
		intruder.Delete(stackNamed(stackName))
		intruder.WaitGone(stackNamed(stackName))
		f.hub.Get(after)
		if id := application.ClusterAnnotation; after.GetUID() != before.GetUID() || after.GetDeletionTimestamp() != nil || after.GetAnnotations()[id] != before.GetAnnotations()[id] {
			f.hub.T.Fatalf("the Application was taken: %v", after.Object["metadata"])
		}
	}
	f.declare(f.hub, greedy, at("in-cluster"))
	f.hub.expectNotSynced(v1alpha1.ReasonProjectForbids)
	leaves(f.west, "east")
	f.hub.Delete(stackNamed(stackName))
	f.hub.WaitGone(stackNamed(stackName))

	f.declare(f.west, at("east"))
	f.west.expectNotSynced(v1alpha1.ReasonDestinationNotFound, "name east")
	leaves(f.hub, "east")
}

func (f *fleet) aWrongDestinationIsNotReady() {
	f.declare(f.west)
	f.west.WaitStackWithin(harness.InstallTimeout, stackName, v1alpha1.ConditionApplicationSynced, metav1.ConditionFalse, v1alpha1.ReasonWrongDestination)
	f.west.expectNotSynced(v1alpha1.ReasonWrongDestination, "is not in this cluster")
	f.register(f.west)
	// Argo CD would take minutes to look again.
	f.hub.MustKubectl("annotate", "application", westKueue, "-n", sandbox.ArgoCDNamespace, application.RefreshAnnotation+"=normal")
	f.west.ready()
}

// onlyArgoCDSyncs needs an Application that has been synced. Clearing that record is how the operator retries.
func (f *fleet) onlyArgoCDSyncs() {
	const operation = `{"operation": {"sync": {"revision": "0.0.1"}}}`
	as := f.hub.As(f.credentials())
	for patch, refused := range map[string]bool{
		operation: true,
		`{"status": {"operationState": ` + operation + `}}`: true,
		`{"status": {"operationState": null}}`:              false,
	} {
		got := as.Kubectl("patch", "application", westKueue, "-n", sandbox.ArgoCDNamespace, "--dry-run=server", "--type=merge", "-p", patch)
		if strings.Contains(got.Stderr, "left to Argo CD") != refused || (got.ExitCode != 0) != refused {
			f.hub.T.Errorf("%s is to be refused: %t, and gives %+v", patch, refused, got)
		}
	}
}

func (f *fleet) submitGang(team, name string, pods int32) *batchv1.Job {
	job := harness.Job(team, name, "batch", harness.Pods(pods), harness.Requests("cpu", "8", "nvidia.com/gpu", "8"))
	job.Spec.Template.Annotations = map[string]string{kueue.PodSetRequiredTopologyAnnotation: "example.com/rack"}
	f.west.Create(job)
	return job
}

// expectBlocked waits for the plugin's answer about a job, and for the operator's in the job's namespace.
func (f *fleet) expectBlocked(team, job, reason string) {
	f.west.Eventually(job+" to be explained by "+reason, func() error {
		why, report := f.west.Plugin("why", "job/"+job, "-n", team, "-o", "json"), f.west.Kubectl("get", "admissionreports", "-n", team, "-o", "json")
		if !strings.Contains(why.Stdout, reason) || !strings.Contains(report.Stdout, reason) {
			return errors.New(why.Stdout + why.Stderr + report.Stdout)
		}
		return nil
	})
}

func (f *fleet) theTeamsRunJobs() {
	var locals kueue.LocalQueueList
	f.west.Must(f.west.Client.List(f.west.T.Context(), &locals))
	if found := f.west.ready().Status.Findings; len(locals.Items) != 12 || len(found) > 0 {
		f.west.T.Errorf("there are %d LocalQueues, and the findings are %+v", len(locals.Items), found)
	}
	f.west.WaitStarted(f.submitGang("analytics", "borrows-a-rack", 4))
	plain := harness.Job("vision", "asks-for-no-topology", "batch", harness.Requests("nvidia.com/gpu", "8"))
	f.west.Create(plain)
	f.west.WaitStarted(plain)
	f.submitGang("language", "larger-than-a-rack", 5)
	f.expectBlocked("language", "larger-than-a-rack", v1alpha1.ReasonTopologyTooSmall)
}

// aJobBursts plays the autoscaler, for a pool that has no node yet.
func (f *fleet) aJobBursts() {
	job := harness.Job("speech", "bursts", "batch", harness.Requests("nvidia.com/gpu", "8"))
	job.Spec.Template.Spec.NodeSelector = map[string]string{"example.com/pool": "burst"}
	f.west.Create(job)
	var request string
	f.west.Eventually("a ProvisioningRequest", func() error {
		if request = strings.TrimSpace(f.west.MustKubectl("get", "provisioningrequests", "-n", job.Namespace, "-o", "name")); request == "" {
			return errors.New("there is none")
		}
		return nil
	})
	f.addPool("burst", 1)
	f.west.MustKubectl("patch", request, "-n", job.Namespace, "--subresource=status", "--type=merge", "-p",
		`{"status": {"conditions": [{"type": "Provisioned", "status": "True", "reason": "Provisioned", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`)
	f.west.WaitStarted(job)
}

func (f *fleet) theHubGoesAway() {
	thaw, err := f.hub.FreezeAPIServer()
	f.hub.Must(err)
	defer func() { f.hub.Must(thaw()) }()
	// The edit of install has the operator try a write to the hub.
	f.declare(f.west, func(spec *v1alpha1.KueueStackSpec) {
		spec.Install.ArgoCD.Labels = v1alpha1.Labels{"edited": "meanwhile"}
		spec.Queues = append(spec.Queues, v1alpha1.Queue{Name: "newcomer", LocalQueues: []v1alpha1.LocalQueue{{Namespace: "interns"}}})
	})
	job := harness.Job("interns", "in-a-new-queue", "newcomer")
	f.west.Create(job)
	f.west.WaitStarted(job)
	f.submitGang("vision", "also-too-large", 5)
	f.expectBlocked("vision", "also-too-large", v1alpha1.ReasonTopologyTooSmall)
	f.west.expect(stackName, v1alpha1.ConditionApplicationSynced, metav1.ConditionUnknown, v1alpha1.ReasonArgoCDUnreachable, "Queues and diagnosis go on")
	f.west.expect(stackName, v1alpha1.ConditionQueuesReady, metav1.ConditionTrue, "")

	f.hub.Must(thaw())
	f.west.ready()
	edited := f.application()
	if f.hub.Get(edited); edited.GetLabels()["edited"] == "" {
		f.hub.T.Error("the edit did not reach the Application when the hub came back")
	}
}
