package stack

import (
	"context"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingadmissionpolicies;validatingadmissionpolicybindings,resourceNames=kueuestack-closed-queues,verbs=get

const (
	// closePolicy names the policy in config/closed-queues, and its binding. An admin installs them, since the right to
	// write a policy is the right to refuse any request in the cluster.
	closePolicy = "kueuestack-closed-queues"
	// closePolicyInterval is how often they are looked for while a stack closes a queue. Nothing watches them.
	closePolicyInterval = 15 * time.Second
)

// findClosePolicy notes whether the API server would refuse new Workloads for a LocalQueue that is marked closed.
func (p *pass) findClosePolicy(ctx context.Context) error {
	p.requeueWithin(closePolicyInterval)
	for _, object := range []client.Object{&admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyBinding{}} {
		if err := p.reader.Get(ctx, client.ObjectKey{Name: closePolicy}, object); apierrors.IsNotFound(err) {
			p.lacksClosePolicy = true
		} else if err != nil {
			return fmt.Errorf("reading the admission policy %s: %w", closePolicy, err)
		}
	}
	return nil
}
