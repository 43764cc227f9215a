package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kueuestack/kueuestack/test/sandbox"
)

const pprofFlag = "--pprof-bind-address="

// serveProfiles has the manager serve profiles from its next start.
func (b *bench) serveProfiles(ctx context.Context) error {
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":%q}]`, pprofFlag+"127.0.0.1:6060")
	_, err := b.cluster.Clientset.AppsV1().Deployments(sandbox.OperatorNamespace).
		Patch(ctx, sandbox.OperatorDeployment, types.JSONPatchType, patch, metav1.PatchOptions{})
	return err
}

// profile saves where the manager and the API server spend the coming period, and then the manager's heap.
func (b *bench) profile(ctx context.Context, period time.Duration) error {
	address, addressErr := pprofAddress(b.manager.PID)
	if err := errors.Join(addressErr, os.MkdirAll(b.profiles, 0o750)); err != nil {
		return err
	}
	seconds := fmt.Sprint(int(period.Seconds()))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		data, err := b.cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/debug/pprof/profile").Param("seconds", seconds).Timeout(2 * period).DoRaw(ctx)
		return errors.Join(err, b.saveProfile("apiserver-cpu", data))
	})
	group.Go(func() error {
		cpu, cpuErr := fetch(ctx, "http://"+address+"/debug/pprof/profile?seconds="+seconds)
		heap, heapErr := fetch(ctx, "http://"+address+"/debug/pprof/heap")
		return errors.Join(cpuErr, heapErr, b.saveProfile("manager-cpu", cpu), b.saveProfile("manager-heap", heap))
	})
	return group.Wait()
}

func (b *bench) saveProfile(name string, data []byte) error {
	return os.WriteFile(filepath.Join(b.profiles, b.size.name+"-"+name+".pprof"), data, 0o600)
}

// pprofAddress reads the command line, since the sandbox gives each pod other ports than it asks for.
func pprofAddress(pid int) (string, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return "", err
	}
	args, err := proc.CmdLine()
	for _, arg := range args {
		if address, found := strings.CutPrefix(arg, pprofFlag); found {
			return address, nil
		}
	}
	return "", errors.Join(err, errors.New("the manager does not serve profiles"))
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
