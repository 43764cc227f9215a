package lifecycle

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// users knows, for each object that something refers to, one such thing.
type users map[queues.Ref]queues.Ref

// usersIn indexes the references of the unfinished jobs and the Kueue objects in a State.
func usersIn(state *cluster.State) users {
	index := users{}
	for job, used := range unfinishedJobs(state) {
		index.add(job, used)
	}
	for _, object := range liveObjects(state, Kinds, func(queues.Object) bool { return true }) {
		index.addObject(object)
	}
	return index
}

func (u users) addObject(object queues.Object) { u.add(queues.RefOf(object), usedByObject(object)) }

// add keeps the user that sorts first, so that messages do not change with the order of a map.
func (u users) add(user queues.Ref, used []queues.Ref) {
	for _, ref := range used {
		earlier, found := u[ref]
		if !found || cmp.Or(cmp.Compare(user.Kind, earlier.Kind), cmp.Compare(user.Namespace, earlier.Namespace), cmp.Compare(user.Name, earlier.Name)) < 0 {
			u[ref] = user
		}
	}
}

// refMaker spares each of many Workloads the look-up of its kinds.
type refMaker queues.Ref

var (
	workloadKind     = refMaker(cluster.KindWorkload.Reference("", ""))
	localQueueKind   = refMaker(cluster.KindLocalQueue.Reference("", ""))
	clusterQueueKind = refMaker(cluster.KindClusterQueue.Reference("", ""))
	cohortKind       = refMaker(cluster.KindCohort.Reference("", ""))
	classKind        = refMaker(cluster.KindWorkloadPriorityClass.Reference("", ""))
	flavorKind       = refMaker(cluster.KindResourceFlavor.Reference("", ""))
	topologyKind     = refMaker(cluster.KindTopology.Reference("", ""))
	checkKind        = refMaker(cluster.KindAdmissionCheck.Reference("", ""))
	workerKind       = refMaker(cluster.KindMultiKueueCluster.Reference("", ""))
)

func (m refMaker) named(namespace, name string) queues.Ref {
	m.Namespace, m.Name = namespace, name
	return queues.Ref(m)
}

// unfinishedJobs yields each unfinished Workload, and each job that has none and is in an open queue, with what it names.
func unfinishedJobs(state *cluster.State) iter.Seq2[queues.Ref, []queues.Ref] {
	return func(yield func(queues.Ref, []queues.Ref) bool) {
		for namespace, work := range state.Work {
			owners := sets.New[types.UID]()
			for _, workload := range work.Workloads {
				if workload.Finished {
					continue
				}
				if owners.Insert(workload.Owner.UID); !yield(workloadKind.named(namespace, workload.Name), usedByWorkload(workload)) {
					return
				}
			}
			jobs := slices.Collect(maps.Values(work.Jobs))
			for _, pod := range work.Pods {
				if pod.Suspended && !work.HasWorkload(pod.Workload) {
					jobs = append(jobs, &pod.Job)
				}
			}
			for _, job := range jobs {
				if job.Finished || job.LocalQueue == "" || (job.UID != "" && owners.Has(job.UID)) {
					continue
				}
				if cluster.IsClosed(state.LocalQueues[cluster.Name{Namespace: namespace, Name: job.LocalQueue}]) {
					continue // It came too late, and must not keep the queue.
				}
				if !yield(job.Reference(namespace), []queues.Ref{localQueueKind.named(namespace, job.LocalQueue), classKind.named("", job.WorkloadPriorityClass)}) {
					return
				}
			}
		}
	}
}

func usedByWorkload(workload *cluster.Workload) []queues.Ref {
	used := []queues.Ref{localQueueKind.named(workload.Namespace, workload.LocalQueue), classKind.named("", workload.PriorityClass)}
	if workload.Admission != nil {
		used = append(used, clusterQueueKind.named("", workload.Admission.ClusterQueue))
		for _, assignment := range workload.Admission.PodSets {
			for _, usage := range assignment.Usage {
				used = append(used, flavorKind.named("", usage.Flavor))
			}
		}
		for _, check := range workload.Admission.Checks {
			used = append(used, checkKind.named("", check.Name))
		}
		if worker := workload.Worker(); worker != "" {
			used = append(used, workerKind.named("", worker))
		}
	}
	return used
}

func usedByObject(object queues.Object) (used []queues.Ref) {
	switch object := object.(type) {
	case *kueue.LocalQueue:
		return []queues.Ref{clusterQueueKind.named("", string(object.Spec.ClusterQueue))}
	case *kueue.ClusterQueue:
		used = usedByMember(object.Spec.CohortName, object.Spec.ResourceGroups)
		for _, name := range checkNames(object) {
			used = append(used, checkKind.named("", name))
		}
	case *kueue.AdmissionCheck:
		if config, found := queues.ConfigOf(object); found {
			return []queues.Ref{config}
		}
	case *kueue.MultiKueueConfig:
		for _, name := range object.Spec.Clusters {
			used = append(used, workerKind.named("", name))
		}
	case *kueue.Cohort:
		return usedByMember(object.Spec.ParentName, object.Spec.ResourceGroups)
	case *kueue.ResourceFlavor:
		if object.Spec.TopologyName != nil {
			return []queues.Ref{topologyKind.named("", string(*object.Spec.TopologyName))}
		}
	}
	return used
}

func usedByMember(cohort kueue.CohortReference, groups []kueue.ResourceGroup) []queues.Ref {
	used := []queues.Ref{cohortKind.named("", string(cohort))}
	for _, flavor := range queues.FlavorsOf(groups) {
		used = append(used, flavorKind.named("", flavor))
	}
	return used
}

// NamedByJobs says that an object is of a kind that jobs refer to themselves.
func NamedByJobs(ref queues.Ref) bool {
	return ref.Kind == localQueueKind.Kind || ref.Kind == classKind.Kind
}
