package outage

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

func (s *scene) aProxyHangs() {
	proxy, kubeconfig := s.StartProxy()
	s.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 0)
	defer s.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 1)
	program, err := programs.Own(s.T.Context(), nil, "manager")
	s.Must(err)
	manager, err := process.Start(process.Spec{
		Path: program, LogFile: filepath.Join(s.LogsDir(), "manager-behind-proxy.log"),
		Args: []string{"--kubeconfig=" + kubeconfig, "--namespace=" + sandbox.OperatorNamespace, "--health-probe-bind-address=0"},
	})
	s.Must(err)
	defer manager.Stop(0)

	stack := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: "behind-a-proxy"}}
	stack.Spec.Flavors = []v1alpha1.Flavor{{Name: "standard"}}
	s.Create(stack)
	awaitObserved := func() {
		s.Eventually("the operator to read the cluster", func() error {
			s.Get(stack)
			if c := meta.FindStatusCondition(stack.Status.Conditions, v1alpha1.ConditionQueuesReady); c == nil || c.Reason == v1alpha1.ReasonClusterNotObserved {
				return fmt.Errorf("QueuesReady is %+v", c)
			}
			return nil
		})
	}
	awaitObserved()
	user := s.As(kubeconfig)
	page := user.ServeUI()
	page.Shows(">Live<")

	mend := proxy.Hang()
	s.submit("unseen")
	if got := user.Plugin("why", "-n", s.namespace); got.ExitCode != 2 || !strings.Contains(got.Stderr, "the API server has sent nothing for 30s") {
		s.T.Errorf("why gave %+v", got)
	}
	s.WaitStack(stack.Name, v1alpha1.ConditionQueuesReady, metav1.ConditionUnknown, v1alpha1.ReasonClusterNotObserved)
	page.Shows("the API server has sent nothing")
	// The proxy accepts each new watch, which must not pass for a recovery.
	s.Consistently(3*time.Second, "the cluster to stay unobserved", func() error {
		s.Get(stack)
		if c := meta.FindStatusCondition(stack.Status.Conditions, v1alpha1.ConditionQueuesReady); !strings.Contains(c.Message, "has sent nothing") {
			return fmt.Errorf("QueuesReady is %+v", c)
		}
		return nil
	})
	if health := s.watcher.Health(); !health.Fresh() {
		s.T.Errorf("a Watcher beside the proxy, to which most kinds were quiet, has %+v", health)
	}

	mend()
	awaitObserved()
	page.Shows(">Live<")
	page.Shows("4 jobs are blocked")
}
