package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/controller/install"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/findings"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/stack/validate"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// readyGrace is how long a Ready stack may be applying a change, or lack a view of the cluster, before it says so.
// Until then observedGeneration lags, which is how kstatus and `kubectl wait` know to wait.
const readyGrace = 30 * time.Second

// pass is one run over one stack. It must not change the stacks, which are the Watcher's.
type pass struct {
	*reconciler
	stack  *v1alpha1.KueueStack
	stacks []*v1alpha1.KueueStack
	state  *cluster.State
	// stale says why the state cannot be believed.
	stale  error
	memory *memory
	// lacksClosePolicy is looked up only for a stack that closes a queue.
	lacksClosePolicy bool

	// moving is held while a LocalQueue is moved. interrupted is the one whose move an earlier pass left unfinished.
	moving      sync.Mutex
	interrupted queues.Ref

	outcome      outcome
	requeueAfter time.Duration
}

// converge brings the cluster toward the stack.
func (p *pass) converge(ctx context.Context) error {
	// The finalizer comes before anything is created, and nothing is created without it.
	if settled, err := p.settleFinalizer(ctx, time.Now()); !settled {
		p.outcome.queues = notReady(v1alpha1.ReasonApplying, "The stack's finalizer is being added")
		if err != nil {
			p.outcome.queues = notReady(v1alpha1.ReasonApplyFailed, err.Error())
		}
		return errors.Join(err, p.noteInstall(p.installer.Observe(ctx, p.stack, p.stacks)))
	}
	if faults := validate.Stack(p.stack); len(faults) > 0 {
		p.outcome.queues = notReady(v1alpha1.ReasonInvalidSpec, "Nothing is changed until this is mended: "+describe(faults))
		return p.noteInstall(p.installer.Observe(ctx, p.stack, p.stacks))
	}
	installErr := p.noteInstall(p.installer.Reconcile(ctx, p.stack, p.stacks))
	if err := p.unobserved(); err != nil {
		p.outcome.queues = notObserved(err)
		return installErr
	}
	return errors.Join(installErr, p.convergeQueues(ctx))
}

func (p *pass) convergeQueues(ctx context.Context) error {
	rendered := p.render(p.state)
	if len(rendered.Closed) > 0 {
		if err := p.findClosePolicy(ctx); err != nil {
			p.outcome.queues = notObserved(err)
			return err
		}
		if p.lacksClosePolicy {
			rendered = p.render(p.state)
		}
	}
	if len(rendered.LackedDaemons) > 0 {
		p.outcome.queues = notObserved(mayNotList(rendered.LackedDaemons[0])) // fromNodes would grant too much.
		return nil
	}
	steps := lifecycle.Plan(p.stack, rendered, p.state, p.stacks)
	p.noteSteps(steps)
	for _, finding := range findings.Check(p.stack, rendered, p.state, application.KueueSettings(p.stack.Spec.Install)) {
		p.outcome.findings = append(p.outcome.findings, finding.Finding)
	}

	progress := progress{rendered: rendered, steps: steps, state: p.state, pause: p.pause(), lacksClosePolicy: p.lacksClosePolicy, now: time.Now()}
	if p.outcome.queues = progress.condition(); progress.awaitsStart {
		p.requeueWithin(catchUpTime)
	}
	if progress.pause != nil {
		return nil
	}
	if slices.ContainsFunc(steps, writes) && !p.outcomes.hasOutcome(p.stack) {
		p.publish(time.Now()) // A large stack takes a while to write.
	}
	progress.failures = p.carryOut(ctx, steps, p.plan)
	if len(progress.failures) > 0 {
		p.outcome.queues = progress.condition()
	}
	return errors.Join(joined(progress.failures), p.followMovedJobs(ctx))
}

func (p *pass) render(state *cluster.State) *queues.Result {
	facts := queues.FactsOf(state)
	facts.LacksClosePolicy = p.lacksClosePolicy
	return queues.Render(p.stack, facts)
}

func (p *pass) plan(state *cluster.State) []lifecycle.Step {
	return lifecycle.Plan(p.stack, p.render(state), state, stacksIn(state))
}

func joined(failures []string) error {
	if len(failures) == 0 {
		return nil
	}
	return errors.New(prose.Some(failures, "; "))
}

// pause says why nothing may be written to Kueue's objects now, or is nil.
func (p *pass) pause() *metav1.Condition {
	notServed := func(kind cluster.Kind) bool { return p.state.Unread[kind] == cluster.NotServed }
	switch {
	case p.stack.Spec.Suspend:
		return new(notReady(v1alpha1.ReasonSuspended, "spec.suspend is true"))
	case !p.outcome.install.KueueAvailable || slices.ContainsFunc(lifecycle.KindsOf(p.stack), notServed) || notServed(cluster.KindWorkload):
		return new(notReady(v1alpha1.ReasonWaitingForKueue, "Kueue is not available"))
	}
	return nil
}

// unobserved says why what is absent from the state may yet exist.
func (p *pass) unobserved() error {
	if p.stale != nil {
		return p.stale
	}
	for _, kind := range slices.Concat(lifecycle.Kinds, []cluster.Kind{cluster.KindWorkload, cluster.KindJob, cluster.KindPod, cluster.KindNamespace, cluster.KindNode}) {
		if !p.state.Knows(kind) {
			return mayNotList(kind)
		}
	}
	return nil
}

func mayNotList(kind cluster.Kind) error {
	return fmt.Errorf("it may not list %s: restore its ClusterRole", kind.Info().Resource.GroupResource())
}

func (p *pass) noteInstall(result install.Result, err error) error {
	p.requeueWithin(result.RequeueAfter)
	result.RequeueAfter = 0 // It differs on each pass, and is no part of the status.
	result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f v1alpha1.Finding) bool { return p.stack.Spec.Acknowledges(f.Reason) })
	p.outcome.install = result
	return err
}

// noteSteps lists what is retiring or being handed over, and notes whether a change to a job could change the next step.
func (p *pass) noteSteps(steps []lifecycle.Step) {
	for _, step := range steps {
		message := step.Message
		if step.Action == lifecycle.Delete {
			message = fmt.Sprintf("is no longer used, and is deleted once that has lasted %s", p.graceOf(step.Ref))
			if user := p.memory.hiddenUsers[step.Ref]; user != "" {
				message = user
			}
		}
		if step.Action == lifecycle.AwaitQuota && !p.stack.Spec.Acknowledges(v1alpha1.FindingQuotaHandover) {
			p.outcome.findings = append(p.outcome.findings, v1alpha1.Finding{
				Reason: v1alpha1.FindingQuotaHandover, Object: step.Ref, Message: step.Ref.String() + " " + message,
				Cure: "Wait for those jobs to end, or delete them to have the quota sooner",
			})
		}
		if step.Desired == nil {
			p.outcome.retiring = append(p.outcome.retiring, v1alpha1.RetiringObject{ObjectReference: step.Ref, Message: step.Ref.String() + " " + message})
		}
		if step.Action == lifecycle.Retire || step.Action == lifecycle.AwaitMove || step.Action == lifecycle.AwaitQuota || removes(step) ||
			(step.Action == lifecycle.AwaitChecks && step.Awaits == queues.Ref{}) {
			p.outcome.awaitsWorkloads = true
		}
	}
}

// publish hands the outcome to the status writer, except that a Ready stack stays Ready through a transient cause.
func (p *pass) publish(now time.Time) {
	if last := p.outcomes.outcomeOf(p.stack); p.outcome.awaitsWorkloads && (last == nil || !last.awaitsWorkloads) {
		p.requeueWithin(workloadDelay) // A Workload that ended during this pass has enqueued nothing.
	}
	if !p.outcome.isTransient() || !meta.IsStatusConditionTrue(p.stack.Status.Conditions, v1alpha1.ConditionReady) {
		p.memory.unsettledSince = time.Time{}
		p.outcomes.put(p.stack, p.outcome)
		return
	}
	if p.memory.unsettledSince.IsZero() {
		p.memory.unsettledSince = now
	}
	if left := readyGrace - now.Sub(p.memory.unsettledSince); left > 0 {
		p.requeueWithin(min(left, catchUpTime))
		return
	}
	p.outcomes.put(p.stack, p.outcome)
}

func (p *pass) requeueWithin(wait time.Duration) {
	if wait > 0 && (p.requeueAfter == 0 || wait < p.requeueAfter) {
		p.requeueAfter = wait
	}
}

func describe(faults field.ErrorList) string {
	texts := make([]string, len(faults))
	for i, fault := range faults {
		texts[i] = fault.Error()
	}
	return prose.Some(texts, "; ")
}
