// Package query answers the plugin's questions about a View of a cluster, with the best answer that the user's rights
// allow. Every command and page gets its answers here. It may not read a cluster or a file, and prints nothing.
package query

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
)

// View is a cluster at one moment.
type View struct {
	State *cluster.State
	// Now is when the cluster was read. Ages and graces count from it, so a snapshot's answers never change.
	Now time.Time
	// Snapshot is the path of the file that was read, and empty for a live cluster.
	Snapshot string

	// Namespace is set when only what bears on its jobs was read.
	Namespace string
	// Confined says that the user may read some queues or Workloads in that namespace only.
	Confined bool
	// Unordered says that some pending jobs were left unread, so that a position would be wrong.
	Unordered bool
	// Gaps says what was left unread, beyond the kinds that the State lists.
	Gaps []string
	// Published is set for a live cluster if NeedsPublished says so.
	Published *Published
	// Reports stands in for Published, and only for forecasts, where that is not set.
	Reports map[string]*v1alpha1.AdmissionReport
	// Foreseen has the ClusterQueues of a Partial State for which all was read that a forecast needs.
	Foreseen sets.Set[string]
	// Selection narrows the lists of jobs.
	Selection *Selection
}

// Source says where the View comes from.
func (v *View) Source() answer.Source {
	if v.Snapshot != "" {
		return answer.SourceSnapshot
	}
	return answer.SourceLive
}

// Require returns an error unless the user could list each of the kinds, or the cluster has no such API.
func (v *View) Require(kinds ...cluster.Kind) error {
	var lacking []string
	for _, kind := range kinds {
		if v.State.Unread[kind] == cluster.NotRecorded {
			return fmt.Errorf("the snapshot is from a release that did not save all %s: take a new one", kind.Info().Resource.GroupResource())
		}
		if !v.State.Knows(kind) {
			lacking = append(lacking, kind.Info().Resource.GroupResource().String())
		}
	}
	switch list := strings.Join(lacking, ", "); {
	case len(lacking) == 0:
		return nil
	case v.Snapshot != "":
		return fmt.Errorf("whoever took the snapshot had no right to list %s across the cluster", list)
	default:
		return fmt.Errorf("you have no right to list %s across the cluster\nFor the jobs of one namespace, use 'kubectl kueuestack why -n NAMESPACE', or queue in place of why", list)
	}
}

// RequireKueue returns an error unless the cluster has Kueue and its Workloads could be read.
func (v *View) RequireKueue() error {
	if v.State.Unread[cluster.KindWorkload] == cluster.NotServed {
		return ErrNoKueue
	}
	return v.Require(cluster.KindWorkload)
}

// RequireNamespace returns an error if the namespace is known not to exist.
func (v *View) RequireNamespace(namespace string) error {
	if v.State.Knows(cluster.KindNamespace) && v.State.Namespaces[namespace] == nil {
		return fmt.Errorf("namespace %s does not exist", namespace)
	}
	return nil
}

// ErrNoKueue says that the cluster does not serve Kueue's API.
var ErrNoKueue = errors.New("there is no Kueue in this cluster: it does not serve the API " + kueue.SchemeGroupVersion.Group +
	"\nCheck the context with 'kubectl config current-context', or install Kueue with a KueueStack that sets spec.install")
