// Package jobstate words what a job's own controller reports: a refusal, a pod set that lacks its pods, what is still
// active, and a rollout that waits for itself. It finds no cause, and is told only of the job that it words.
package jobstate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
)

type fixes = []v1alpha1.Fix

func controllerOf(member *diagnose.Member) string {
	return cmp.Or(jobkind.Of(member.Job.APIVersion, member.Job.Kind).Controller, "the job's controller")
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// RefusedByController quotes the controller.
func RefusedByController(member *diagnose.Member, cause *diagnose.Cause) (string, []v1alpha1.Fix) {
	controller := controllerOf(member)
	text := capitalized(controller) + " refuses the job"
	if cause.Name != "" {
		text += " (" + cause.Name + ")"
	}
	if cause.Text == "" {
		return text + ". Its status says why", fixes{fix.Owner("Correct what the job's status names, then delete the job and submit it again")}
	}
	return text + ": " + cause.Text, fixes{fix.Owner("Correct what " + controller + " names, then delete the job and submit it again")}
}

// RefusedByKueue words what a Workload cannot hold.
func RefusedByKueue(_ *diagnose.Member, cause *diagnose.Cause) (string, []v1alpha1.Fix) {
	const refuses, again = "Kueue can make no Workload for the job: ", "Delete the job, and submit it again "
	switch jobkind.Obstacle(cause.Qualifier) {
	case jobkind.TooManyPodSets:
		return fmt.Sprintf(refuses+"it has %d pod templates, and Kueue takes 1 to %d", cause.Count, cause.Number),
			fixes{fix.Owner(fmt.Sprintf(again+"with at most %d. Join the templates that are alike into one with more replicas, or split the job", cause.Number))}
	case jobkind.PodSetNameInvalid:
		return fmt.Sprintf(refuses+"the name of pod set %q is no DNS label", cause.Name),
			fixes{fix.Owner(again + "with a name of at most 63 letters, digits and hyphens for that pod set")}
	case jobkind.PodSetNameRepeated:
		return fmt.Sprintf(refuses+"two of its pod sets are named %q, in lower case", cause.Name), fixes{fix.Owner(again + "with another name for one of them")}
	default:
		return refuses + "it has no pod template", fixes{fix.Owner(again + "with a pod template")}
	}
}
