package cluster

// table is one of a State's maps, whatever its key and value.
type table interface {
	names() []Name
	remove(Name) bool
}

type byName[V any] map[string]V

func (t byName[V]) remove(name Name) bool { return remove(t, name.Name) }

func (t byName[V]) names() []Name {
	names := make([]Name, 0, len(t))
	for name := range t {
		names = append(names, Name{Name: name})
	}
	return names
}

type byNamespacedName[V any] map[Name]V

func (t byNamespacedName[V]) remove(name Name) bool { return remove(t, name) }

func (t byNamespacedName[V]) names() []Name {
	names := make([]Name, 0, len(t))
	for name := range t {
		names = append(names, name)
	}
	return names
}

type jobsOfKind struct {
	jobs map[string]*Job
	kind string
}

func (t jobsOfKind) remove(name Name) bool { return remove(t.jobs, JobKey(t.kind, name.Name)) }

func (t jobsOfKind) names() (names []Name) {
	for _, job := range t.jobs {
		if job.Kind == t.kind {
			names = append(names, Name{Name: job.Name})
		}
	}
	return names
}

func remove[K comparable, V any](from map[K]V, key K) bool {
	_, had := from[key]
	delete(from, key)
	return had
}

func (s *State) table(kind Kind) table {
	c := &s.Catalog
	return map[Kind]table{
		KindStack:                 named(c.Stacks),
		KindClusterQueue:          named(c.ClusterQueues),
		KindLocalQueue:            inNamespaces(c.LocalQueues),
		KindResourceFlavor:        named(c.Flavors),
		KindCohort:                named(c.Cohorts),
		KindTopology:              named(c.Topologies),
		KindWorkloadPriorityClass: named(c.WorkloadPriorityClasses),
		KindAdmissionCheck:        named(c.AdmissionChecks),
		KindNamespace:             named(c.Namespaces),
		KindNode:                  named(c.Nodes),
		KindDaemonSet:             inNamespaces(c.DaemonSets),
		KindStaticPod:             inNamespaces(c.StaticPods),
		KindBoundPod:              inNamespaces(s.boundTo),
		KindLimitRange:            inNamespaces(c.LimitRanges),
		KindRuntimeClass:          named(c.RuntimeClasses),
		KindPriorityClass:         named(c.PriorityClasses),
		KindDeployment:            deployments{c},
		KindConfigMap:             inNamespaces(c.configFiles),

		KindProvisioningRequestConfig: named(c.ProvisioningRequestConfigs),
		KindMultiKueueConfig:          named(c.MultiKueueConfigs),
		KindMultiKueueCluster:         named(c.MultiKueueClusters),
	}[kind]
}

// table returns nil for a kind that belongs to the catalog.
func (w *Work) table(kind Kind) table {
	switch kind {
	case KindWorkload:
		return workloadTable{w}
	case KindJob:
		return jobsOfKind{w.Jobs, string(KindJob)}
	case KindJobEvent:
		return named(w.JobEvents)
	case KindPod:
		return named(w.Pods)
	case KindEvent:
		return named(w.Refusals)
	case KindScaleUp:
		return named(w.ScaleUps)
	case KindProvisioningRequest:
		return named(w.ProvisioningRequests)
	default:
		if kind.IsOtherJob() {
			return jobsOfKind{w.Jobs, jobKinds[kind].Kind}
		}
		return nil
	}
}

func named[V any](records map[string]V) table      { return byName[V](records) }
func inNamespaces[V any](records map[Name]V) table { return byNamespacedName[V](records) }

func isWork(kind Kind) bool { return (&Work{}).table(kind) != nil }

// Remove forgets an object, and reports whether the State held it.
func (s *State) Remove(kind Kind, namespace, name string) bool {
	key := Name{Namespace: namespace, Name: name}
	switch kind {
	case KindWorkload:
		s.rememberRun(namespace, name)
	case KindNamespace:
		delete(s.deletedRuns, name)
	}
	if isWork(kind) {
		return s.Work[namespace] != nil && s.changeWork(namespace, func(w *Work) bool { return w.table(kind).remove(key) })
	}
	if kind == KindBoundPod {
		return s.removeBoundPod(key)
	}
	if !s.table(kind).remove(key) {
		return false
	}
	if kind == KindNode {
		s.nodesChanged()
		return true
	}
	s.requestsChangedIf(kind == KindLimitRange || kind == KindRuntimeClass || kind == KindDeployment || kind == KindConfigMap)
	s.catalogChanged()
	return true
}

// Names lists, in no order, the objects of a kind that the State holds.
func (s *State) Names(kind Kind) []Name {
	if !isWork(kind) {
		return s.table(kind).names()
	}
	var names []Name
	for namespace, work := range s.Work {
		for _, name := range work.table(kind).names() {
			names = append(names, Name{Namespace: namespace, Name: name.Name})
		}
	}
	return names
}
