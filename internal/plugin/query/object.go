package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
)

// Question names an object as kubectl does. Type may be a kind, a plural or a short name, with or without its group.
type Question struct{ Namespace, Type, Name string }

// Argument names a job as why takes it. A pod group is no object, so its Workload stands for it.
func Argument(member *diagnose.Member) string {
	switch group, _, grouped := strings.Cut(member.Job.APIVersion, "/"); {
	case grouped && member.Job.Kind == string(cluster.KindJob) && group != "batch":
		return "job." + group + "/" + member.Job.Name // Such as Volcano's. A bare "job" is a batch Job.
	case member.Job.APIVersion != "":
		return strings.ToLower(member.Job.Kind) + "/" + member.Job.Name
	case member.Workload != nil:
		return "workload/" + member.Workload.Name
	default:
		return "TYPE/NAME"
	}
}

// Object is the object that a Question names, with its owners and its Pods.
type Object struct {
	// OwnerChain is the object, its controller, that one's controller, and so on.
	OwnerChain []*cluster.Job
	// Children are those of its Pods that a State would not hold.
	Children []*cluster.Job
}

// MaxOwners bounds an owner chain, since owner references can form a cycle.
const MaxOwners = 10

var shortNames = map[string]string{
	"no": "node", "po": "pod", "wl": "workload", "kwl": "workload", "deploy": "deployment", "sts": "statefulset", "cj": "cronjob",
	"js": "jobset", "lws": "leaderworkerset", "aw": "appwrapper", "sparkapp": "sparkapplication",
}

// Names says whether the Question's type is a name for the kind.
func (q Question) Names(kind schema.GroupVersionKind) bool {
	resource, group, _ := strings.Cut(strings.ToLower(q.Type), ".")
	resource = cmp.Or(shortNames[resource], resource)
	plural, singular := meta.UnsafeGuessKindToResource(kind)
	return (resource == plural.Resource || resource == singular.Resource) &&
		slices.Contains([]string{"", kind.Group, kind.Version + "." + kind.Group}, group)
}

// Find finds an object among those that a View holds or refers to.
func (v *View) Find(q Question) (*Object, error) {
	known := knownJobs(v.State, q.Namespace)
	for _, job := range known {
		if job.Name != q.Name || !q.Names(schema.FromAPIVersionAndKind(job.APIVersion, job.Kind)) {
			continue
		}
		object := &Object{OwnerChain: []*cluster.Job{job}}
		for job.Parent != nil && len(object.OwnerChain) < MaxOwners {
			job = known[slices.IndexFunc(known, func(other *cluster.Job) bool { return IsSame(&other.Owner, job.Parent) })]
			object.OwnerChain = append(object.OwnerChain, job)
		}
		return object, nil
	}
	return nil, fmt.Errorf("the snapshot has no %s/%s in namespace %s%s\nIt holds only the jobs that name a queue, and the Pods that have yet to run",
		q.Type, q.Name, q.Namespace, v.DidYouMean(q))
}

// DidYouMean names a job that has the Question's name and another kind, or else its kind and a like name. It follows the
// sentence that says there is no such object, and may be empty.
func (v *View) DidYouMean(q Question) string {
	var ofKind, named []string
	for _, job := range knownJobs(v.State, q.Namespace) {
		switch sameKind := q.Names(schema.FromAPIVersionAndKind(job.APIVersion, job.Kind)); {
		case sameKind && job.Name != q.Name:
			ofKind = append(ofKind, job.Name)
		case !sameKind && job.Name == q.Name && job.APIVersion != "" && job.Kind != string(cluster.KindWorkload):
			named = append(named, Argument(&diagnose.Member{Job: &job.Owner}))
		}
	}
	if len(named) > 0 {
		return ": did you mean " + slices.Min(named) + "?"
	}
	if meant := nearest(q.Name, ofKind); meant != "" {
		return ": did you mean " + q.Type + "/" + meant + "?"
	}
	return ""
}

func workIn(state *cluster.State, namespace string) *cluster.Work {
	return cmp.Or(state.Work[namespace], &cluster.Work{})
}

func jobsAndPods(work *cluster.Work) []*cluster.Job {
	jobs := slices.Collect(maps.Values(work.Jobs))
	for _, pod := range work.Pods {
		jobs = append(jobs, &pod.Job)
	}
	return jobs
}

// knownJobs returns a namespace's Jobs, Pods and Workloads, and after them all that they name as owners.
func knownJobs(state *cluster.State, namespace string) []*cluster.Job {
	work := workIn(state, namespace)
	jobs := jobsAndPods(work)
	var owners, pastOwners []*cluster.Job
	for _, job := range jobs {
		if job.Parent != nil {
			owners = append(owners, &cluster.Job{Owner: *job.Parent, Namespace: namespace})
		}
	}
	for _, workload := range work.Workloads {
		is := cluster.KindWorkload.Reference(namespace, workload.Name)
		jobs = append(jobs, &cluster.Job{
			Owner: cluster.Owner{APIVersion: is.APIVersion, Kind: is.Kind, Name: is.Name, UID: workload.UID}, Namespace: namespace, Workload: workload.Name,
		})
		if job := work.OwnerOf(workload); job != &workload.Owner {
			owners = append(owners, &cluster.Job{Owner: *job, Namespace: namespace})
		}
		if owner := (&cluster.Job{Owner: workload.Owner, Namespace: namespace}); workload.Finished {
			pastOwners = append(pastOwners, owner)
		} else {
			owners = append(owners, owner)
		}
	}
	return slices.Concat(jobs, owners, pastOwners)
}

// IsSame goes by name where a reference has no UID.
func IsSame(a, b *cluster.Owner) bool {
	if a.UID != "" && b.UID != "" {
		return a.UID == b.UID
	}
	return a.Kind == b.Kind && a.Name == b.Name
}

// children returns the Jobs and Pods that the object has made.
func (o *Object) children(work *cluster.Work) []*cluster.Job {
	made := slices.DeleteFunc(jobsAndPods(work), func(job *cluster.Job) bool { return job.Parent == nil || !IsSame(job.Parent, &o.OwnerChain[0].Owner) })
	return slices.Concat(o.Children, made)
}

// Workloads returns those of the object and its children, or else those of its nearest owner that has any.
func (o *Object) Workloads(state *cluster.State) []*cluster.Workload {
	work := workIn(state, o.OwnerChain[0].Namespace)
	found := workloadsOf(work, append(o.children(work), o.OwnerChain[0]))
	for i := 1; i < len(o.OwnerChain) && len(found) == 0; i++ {
		found = workloadsOf(work, o.OwnerChain[i:i+1])
	}
	return found
}

func workloadsOf(work *cluster.Work, jobs []*cluster.Job) []*cluster.Workload {
	named, byName := map[string]bool{}, map[string][]*cluster.Job{}
	var deployments []*cluster.Job
	for _, job := range jobs {
		named[job.Workload], byName[job.Name] = true, append(byName[job.Name], job)
		if job.Kind == string(cluster.KindDeployment) {
			deployments = append(deployments, job)
		}
	}
	var found []*cluster.Workload
	for _, workload := range work.Workloads {
		owns := func(job *cluster.Job) bool { return IsSame(&job.Owner, &workload.Owner) }
		runs := func(job *cluster.Job) bool { return IsSame(&job.Owner, work.OwnerOf(workload)) }
		if named[workload.Name] || slices.ContainsFunc(byName[workload.Owner.Name], owns) || slices.ContainsFunc(deployments, runs) {
			found = append(found, workload)
		}
	}
	return found
}

// submitted returns the object in the owner chain that Kueue would make a Workload for, or nil if there is none.
func (o *Object) submitted() *cluster.Job {
	switch self := o.OwnerChain[0]; {
	case self.Kind == string(cluster.KindPod) && self.Suspended:
		return self
	case QueuesByPod(self) && len(o.Children) == 0:
		return nil
	}
	for _, job := range slices.Backward(o.OwnerChain) {
		// An owner that could not be read has no creation time, and tells nothing.
		if !job.Created.IsZero() && job.Kind != "CronJob" {
			return job
		}
	}
	return nil
}

// QueuesByPod says that each Pod of the object has a Workload of its own.
func QueuesByPod(job *cluster.Job) bool {
	return job.Kind == string(cluster.KindDeployment) || job.Kind == "ReplicaSet"
}

// member returns the job to explain for an object: of several, such as a Deployment's Pods, the most urgent.
// It is nil for an object that only makes jobs, and has none.
func (d *Diagnosis) member(object *Object) *diagnose.Member {
	var members []diagnose.Member
	for _, workload := range object.Workloads(d.State) {
		members = append(members, d.memberOf(workload))
	}
	hasWorkload := slices.ContainsFunc(members, func(m diagnose.Member) bool { return !m.Workload.Finished })
	// A job can have replicas with no Workload beside those that have one, or be refused after its Workload has finished.
	listed := d.listedWithoutWorkload(object.OwnerChain[0])
	members = append(members, listed...)
	if !hasWorkload && len(listed) == 0 {
		for _, child := range object.children(workIn(d.State, object.OwnerChain[0].Namespace)) {
			if child.Suspended && child.LocalQueue != "" && !child.Finished {
				members = append(members, d.Result.MemberWithoutWorkload(child, d.Now))
			}
		}
	}
	for i := 1; i < len(object.OwnerChain) && len(members) == 0; i++ {
		members = d.listedWithoutWorkload(object.OwnerChain[i])
	}
	if len(members) == 0 {
		if job := object.submitted(); job != nil {
			return new(d.Result.MemberWithoutWorkload(job, d.Now))
		}
		return nil
	}
	return new(slices.MinFunc(members, func(a, b diagnose.Member) int {
		if a.Outlook() == v1alpha1.OutlookFinished && b.Outlook() == v1alpha1.OutlookFinished {
			return diagnose.CompareMembers(&b, &a) // The latest run is of most interest.
		}
		return cmp.Or(compareOutlooks(a.Outlook(), b.Outlook()), diagnose.CompareMembers(&a, &b))
	}))
}

func (d *Diagnosis) listedWithoutWorkload(job *cluster.Job) (members []diagnose.Member) {
	for member := range d.withoutWorkload {
		if member.Namespace == job.Namespace && IsSame(member.Job, &job.Owner) {
			members = append(members, *member)
		}
	}
	return members
}
