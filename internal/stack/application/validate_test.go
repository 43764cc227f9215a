package application

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestValidateNamesTheFieldAndTheCure(t *testing.T) {
	for _, test := range []struct{ install, field, says string }{
		{`version: latest`, "version", "such as 0.19.1"},
		{`chartRepository: "oci://registry.k8s.io/kueue/charts"`, "chartRepository", "use oci://registry.k8s.io/kueue/charts/kueue, or registry.k8s.io/kueue/charts"},
		{`chartRepository: registry.k8s.io/kueue/charts/kueue`, "chartRepository", "appends"},
		{`chartRepository: "http://charts.example.com"`, "chartRepository", "https URL"},
		{`chartRepository: "https://ann:hunter2@charts.example.com"`, "chartRepository", "repository Secret"},
		{`argoCD: {destination: {server: in-cluster}}`, "argoCD.destination.server", "destination.name"},
		{`argoCD: {destination: {server: "arn:aws:iam::111122223333:role/x"}}`, "argoCD.destination.server", "arn:aws:eks"},
		{`argoCD: {labels: {kueuestack.io/stack: other}}`, "argoCD.labels[kueuestack.io/stack]", "remove this one"},
		{`argoCD: {labels: {"a b": c}}`, "argoCD.labels", "alphanumeric"},
		{`argoCD: {annotations: {argocd.argoproj.io/refresh: hard}}`, "argoCD.annotations[argocd.argoproj.io/refresh]", "kubectl annotate"},
		{`placement: {tolerations: [{value: x}]}`, "placement.tolerations[0].key", "Exists"},
		{`placement: {tolerations: [{key: a, operator: Exists, value: x}]}`, "placement.tolerations[0].value", "Equal"},
		{`placement: {tolerations: [{key: a, tolerationSeconds: 5}]}`, "placement.tolerations[0].tolerationSeconds", "NoExecute"},
		{`kueueViz: {ingress: {frontendHost: 192.0.2.1, backendHost: b}}`, "kueueViz.ingress.frontendHost", "DNS name"},
		{`kueueViz: {ingress: {frontendHost: a, backendHost: 'b"+alert(1)+"'}}`, "kueueViz.ingress.backendHost", "DNS name"},
		{`kueueViz: {ingress: {frontendHost: a, backendHost: b, className: "x\nrules: []"}}`, "kueueViz.ingress.className", "lower-case"},
		{`kueueViz: {ingress: {frontendHost: a, backendHost: b, from: [{cidr: 192.0.2.1}]}}`, "kueueViz.ingress.from[0].cidr", "such as 192.0.2.0/24"},
		{`featureGates: [{name: VisibilityOnDemand, enabled: false}]`, "featureGates[0]", "no namespace can be deleted"},
		{`featureGates: [{name: PartialAdmision, enabled: true}]`, "featureGates[0].name", "change it to PartialAdmission"},
		{`featureGates: [{name: LendingLimit, enabled: true}]`, "featureGates[0].name", "remove it"},
		{`featureGates: [{name: HierarchicalCohorts, enabled: false}]`, "featureGates[0].enabled", "locks HierarchicalCohorts to true"},
		{`config: [1]`, "config", "must be an object"},
		{`config: {featureGates: {PartialAdmission: true}}`, "config.featureGates", "spec.install.featureGates"},
		{`config: {waitForPodsReady: {enable: true}}`, "config.waitForPodsReady.enable", "would not start"},
		{`config: {clientConnection: {burst: many}}`, "config", "burst"},
		{`config: {apiVersion: config.kueue.x-k8s.io/v1beta1}`, "config", "v1beta2"},
		{`config: {managedJobsNamespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]}}`, "config.managedJobsNamespaceSelector", "matches kueue-system"},
		{`helmValues: {fullnameOverride: x}`, "helmValues.fullnameOverride", "remove it"},
		{`helmValues: {nameOverride: x}`, "helmValues.nameOverride", "remove it"},
		{`helmValues: {managerConfig: null}`, "helmValues.managerConfig.controllerManagerConfigYaml", "whole Configuration"},
		{`helmValues: {controllerManager: {featureGates: {A: true}}}`, "helmValues.controllerManager.featureGates", "list"},
		{`helmValues: {controllerManager: {featureGates: [{name: VisibilityOnDemand, enabled: false}]}}`, "helmValues.controllerManager.featureGates[0]", "leave this gate on"},
		{"kueueViz: {}\nhelmValues: {enableKueueViz: false}", "helmValues.enableKueueViz", "remove kueueViz"},
		{"config: {metrics: null}\nhelmValues: {managerConfig: {controllerManagerConfigYaml: x}}", "helmValues.managerConfig", "keep only one"},
	} {
		t.Run(test.field, func(t *testing.T) {
			install := parseInstall(t, test.install)
			if install.Version == "" {
				install.Version = "0.19.1"
			}
			errs := Validate(install)
			if len(errs) != 1 || errs[0].Field != "spec.install."+test.field || !strings.Contains(errs[0].Error(), test.says) {
				t.Fatalf("got %v, want one error that says %q", errs, test.says)
			}
			if strings.Contains(errs[0].Error(), "hunter2") {
				t.Errorf("the error repeats a password: %v", errs[0])
			}
		})
	}
}

func TestFindings(t *testing.T) {
	for name, test := range map[string]struct {
		install, running string
		want             []string
	}{
		"nothing amiss":            {`{version: 0.19.1}`, "0.18.3", nil},
		"skipped minor":            {`{version: 0.19.*}`, "0.17.8", []string{"MinorVersionSkipped"}},
		"newer than known":         {`{version: 0.21.0}`, "0.20.1", []string{"VersionNewerThanKnown"}},
		"gate of 0.20":             {`{version: 0.20.0, featureGates: [{name: FairSharingRefill, enabled: true}]}`, "0.19.1", nil},
		"setting of 0.20":          {`{version: 0.20.0, config: {waitForPodsReady: {unscheduledTimeout: 5m}}}`, "", []string{"UnknownKueueSetting"}},
		"value of a later chart":   {`{version: 0.18.3, helmValues: {enableVisibilityAuthReaderRoleBinding: false}}`, "", []string{"UnknownKueueSetting"}},
		"value of this chart":      {`{version: 0.18.4, helmValues: {enableVisibilityAuthReaderRoleBinding: false}}`, "", nil},
		"value of the newest one":  {`{version: 0.17.*, helmValues: {enableVisibilityAuthReaderRoleBinding: false}}`, "", nil},
		"both":                     {`{version: 0.21.0}`, "0.19.1", []string{"VersionNewerThanKnown", "MinorVersionSkipped"}},
		"gate of its own minor":    {`{version: 0.17.8, featureGates: [{name: LendingLimit, enabled: true}]}`, "", nil},
		"gate of a later minor":    {`{version: 0.17.*, featureGates: [{name: MetricsForCohorts, enabled: true}]}`, "", []string{"UnknownKueueSetting"}},
		"gate of a later patch":    {`{version: 0.19.9, featureGates: [{name: Novelty, enabled: true}]}`, "", []string{"UnknownKueueSetting"}},
		"setting within a range":   {`{version: 0.19.*, config: {novelty: true}}`, "", []string{"UnknownKueueSetting"}},
		"selector back to default": {`{version: 0.19.1, config: {managedJobsNamespaceSelector: null}}`, "", []string{"ArgoCDBehindWebhooks"}},
		"configuration replaced": {
			`{version: 0.19.1, helmValues: {managerConfig: {controllerManagerConfigYaml: "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration}"}}}`,
			"", []string{"ArgoCDBehindWebhooks"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			install := parseInstall(t, test.install)
			if errs := Validate(install); len(errs) > 0 {
				t.Errorf("refused: %v", errs)
			}
			var got []string
			for _, finding := range Findings(install, test.running) {
				got = append(got, finding.Reason)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestCheckVersion(t *testing.T) {
	for _, test := range []struct{ wanted, running, refusal string }{
		{"0.19.1", "", ""},
		{"0.17.0", "0.14.8", ""},
		{"0.19.0", "0.19.1", ""},
		{"0.19.*", "0.19.0-rc.1", ""},
		{"1.0.0", "0.19.1", ""},
		{"0.16.9", "", "older than 0.17"},
		{"0.9.*", "0.15.0", "older than 0.17"},
		{"0.18.*", "0.19.1", "set spec.install.version to 0.19.*"},
		{"0.19.1", "1.0.0", ""},
		{"0.19.1", "2026.12.1", ""},
		{"1.0.0", "1.1.0", "earlier minor"},
	} {
		err := CheckVersion(test.wanted, test.running)
		if (err == nil) != (test.refusal == "") || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%s over %q: got %v, want %q", test.wanted, test.running, err, test.refusal)
		}
	}
}

func TestAGateIsRefusedBeforeThePatchThatAddedIt(t *testing.T) {
	for _, test := range []struct {
		version, gate string
		refused       bool
	}{
		{"0.19.0", "TASCacheTopologyTree", true},
		{"0.19.1", "TASCacheTopologyTree", true},
		{"0.19.2", "TASCacheTopologyTree", false},
		{"0.19.*", "TASCacheTopologyTree", false},
		{"0.19.0", "LWSImmutableGroupSize", true},
		{"0.19.1", "LWSImmutableGroupSize", false},
		{"0.17.0", "FinishOrphanedWorkloads", true},
		{"0.17.1", "FinishOrphanedWorkloads", false},
		{"0.19.0", "FinishOrphanedWorkloads", false},
	} {
		errs := Validate(parseInstall(t, "{version: "+test.version+", featureGates: [{name: "+test.gate+", enabled: true}]}"))
		if (len(errs) > 0) != test.refused || (test.refused && !strings.Contains(errs[0].Detail, "later patch")) {
			t.Errorf("%s on %s: got %v, want refused=%t", test.gate, test.version, errs, test.refused)
		}
	}
}

func TestGatesThatStopKueueAreErrorsForEveryFormOfVersion(t *testing.T) {
	for _, test := range []struct{ versions, gate, says string }{
		{"0.17.* 0.17.99 0.18.3 0.18.* 0.19.* 0.19.0-rc.0", "HierarchicalCohorts, enabled: false", "locks HierarchicalCohorts to true"},
		{"0.20.0 0.20.* 0.21.0", "HierarchicalCohorts, enabled: true", "was removed"},
		{"0.20.0", "SchedulerLongRequeueInterval, enabled: false", "was removed"},
		{"0.20.0 0.21.0", "TLSOptions, enabled: false", "locks TLSOptions to true"},
		{"0.20.0", "AdmissionFairSharing, enabled: false", "turn off AdmissionFairSharingAnchorAtQuotaReservation"},
		{"0.19.* 0.19.99 0.20.*", "LendingLimit, enabled: true", "was removed"},
		{"0.17.* 0.18.0 0.18.* 0.19.*", "ProvisioningACC, enabled: true", "was removed"},
		{"0.18.0 0.18.6", "PartialAdmision, enabled: true", "change it to PartialAdmission"},
		{"0.17.0 0.18.* 0.19.1", "TopologyAwareScheduling, enabled: false", "TASProfileMixed"},
		{"0.17.* 0.17.2", "ElasticJobsViaWorkloadSlicesWithTAS, enabled: true", "with ElasticJobsViaWorkloadSlices off"},
		{"0.17.4", "TASFailedNodeReplacement, enabled: false", "turn off TASFailedNodeReplacementFailFast"},
		{"0.17.3 0.21.0", "TASFailedNodeReplacement, enabled: false", ""},
		{"0.17.* 0.18.*", "LendingLimit, enabled: true", ""},
	} {
		for version := range strings.FieldsSeq(test.versions) {
			errs := Validate(parseInstall(t, "{version: "+version+", featureGates: [{name: "+test.gate+"}]}"))
			if (len(errs) > 0) != (test.says != "") || (len(errs) > 0 && !strings.Contains(errs[0].Detail, test.says)) {
				t.Errorf("%s on %s: got %v, want %q", test.gate, version, errs, test.says)
			}
		}
	}
}
