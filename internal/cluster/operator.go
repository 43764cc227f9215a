package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OperatorSelector is what tells the operator's Deployment from others, however it was installed and named.
func OperatorSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: operatorName}}
}

const nameLabel, operatorName = "app.kubernetes.io/name", "kueuestack"

// IsOperator says that a Deployment runs KueueStack's operator.
func IsOperator(deployment *appsv1.Deployment) bool {
	return deployment.Spec.Selector != nil && deployment.Spec.Selector.MatchLabels[nameLabel] == operatorName
}

// OperatorDown says that the operator's Deployment is known, and has no available pod. What it has written is then old.
func (c *Catalog) OperatorDown() bool {
	for _, available := range c.Operators {
		if available {
			return false
		}
	}
	return len(c.Operators) > 0
}

// putOperator leaves the Revision alone, since no diagnosis depends on the operator.
func (s *State) putOperator(deployment *appsv1.Deployment) bool {
	was, had := s.Operators[nameOf(deployment)]
	s.Operators[nameOf(deployment)] = deployment.Status.AvailableReplicas > 0
	return !had || was != s.Operators[nameOf(deployment)]
}

// deployments is the table of Kueue's controllers and of the operator.
type deployments struct{ *Catalog }

func (t deployments) remove(name Name) bool {
	return remove(t.Controllers, name) || remove(t.Operators, name)
}

func (t deployments) names() []Name {
	return append(inNamespaces(t.Controllers).names(), inNamespaces(t.Operators).names()...)
}
