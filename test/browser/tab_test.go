package browser

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/ysmood/gson"

	"github.com/kueuestack/kueuestack/test/harness"
)

// serve runs `kubectl kueuestack ui`, and returns the address that it prints and a function that interrupts it.
func serve(t *testing.T, kubeconfig string, args ...string) (address string, stop func()) {
	t.Helper()
	address, running := start(t, kubeconfig, args...)
	return address, running.stop
}

type command struct {
	*os.Process
	stop func()
}

func start(t *testing.T, kubeconfig string, args ...string) (address string, running command) {
	t.Helper()
	cmd := exec.Command(harness.PluginPath(t), append([]string{"ui"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+kubeconfig), os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		if err := cmd.Wait(); err != nil {
			t.Errorf("ui ended with %v", err)
		}
	})
	t.Cleanup(stop)
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	if address = regexp.MustCompile(`http://127\.0\.0\.1:\d+/\S*token=\w+`).FindString(line); address == "" {
		t.Fatalf("ui printed no loopback address: %q", line)
	}
	return address, command{cmd.Process, stop}
}

func findChromium(t *testing.T) string {
	t.Helper()
	if path := os.Getenv("CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("There is no chromium on PATH: install it, or set CHROMIUM to the path of Chromium or Chrome")
	return ""
}

// tab is a page in a browser of its own. Each method fails the test on error, and so does any script error or
// breach of the content security policy.
type tab struct {
	e    *harness.Env
	page *rod.Page
	// root is the address under which the pages are, once the token is spent.
	root string
}

func openTab(e *harness.Env, address string) *tab {
	e.T.Helper()
	chromium := launcher.New().Bin(findChromium(e.T)).Leakless(false).
		NoSandbox(os.Geteuid() == 0). // Chromium refuses to run as root with its sandbox on.
		Set("disable-gpu").Set("disable-quic").Set("no-first-run").Set("disable-sync").
		Set("disable-background-networking").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	control, err := chromium.Launch()
	e.Must(err)
	e.T.Cleanup(func() { chromium.Kill(); chromium.Cleanup() })

	browser := rod.New().ControlURL(control).Context(e.T.Context())
	e.Must(browser.Connect())
	e.Must(proto.BrowserGrantPermissions{Permissions: []proto.BrowserPermissionType{
		proto.BrowserPermissionTypeClipboardReadWrite, proto.BrowserPermissionTypeClipboardSanitizedWrite,
	}}.Call(browser))
	page, err := browser.Page(proto.TargetCreateTarget{})
	e.Must(err)
	failOnPageErrors(e.T, page)

	b := &tab{e: e, page: page}
	b.signIn(address)
	return b
}

// run is a subtest that starts on a page of the same tab.
func (b *tab) run(name, path string, test func(*tab)) {
	b.e.T.Run(name, func(t *testing.T) {
		sub := &tab{b.e.For(t), b.page, b.root}
		sub.visit(sub.root + path)
		test(sub)
	})
}

// signIn opens an address that the command has printed.
func (b *tab) signIn(address string) {
	b.e.T.Helper()
	b.visit(address)
	b.until(`() => !location.href.includes("token") && document.cookie === ""`)
	b.root = strings.TrimSuffix(b.eval(`() => document.querySelector("a.brand").href`).Str(), "/")
}

func failOnPageErrors(t *testing.T, page *rod.Page) {
	var listening sync.WaitGroup
	listening.Go(page.EachEvent(
		func(thrown *proto.RuntimeExceptionThrown) {
			t.Errorf("The page threw: %s", thrown.ExceptionDetails.Exception.Description)
		},
		func(logged *proto.LogEntryAdded) {
			if logged.Entry.Source == proto.LogLogEntrySourceSecurity {
				t.Errorf("The page logged: %s", logged.Entry.Text)
			}
		}))
	t.Cleanup(listening.Wait)
}

func (b *tab) patient() *rod.Page { return b.page.Timeout(harness.Timeout) }

func (b *tab) visit(address string) {
	b.e.T.Helper()
	b.e.Must(b.patient().Navigate(address))
	b.e.Must(b.patient().WaitLoad())
}

func (b *tab) eval(function string) gson.JSON {
	b.e.T.Helper()
	result, err := b.patient().Eval(function)
	b.e.Must(err)
	return result.Value
}

// read returns what shows of the elements that a selector matches, on one line.
func (b *tab) read(selector string) (string, error) {
	result, err := b.patient().Eval(
		`s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.innerText).join(" ")`, selector)
	if err != nil {
		return "", err
	}
	return strings.Join(strings.Fields(result.Value.Str()), " "), nil
}

// sees waits until the elements show each phrase, and returns their text.
func (b *tab) sees(selector string, phrases ...string) (text string) {
	b.e.T.Helper()
	b.e.Eventually(fmt.Sprintf("%s to show %q", selector, phrases), func() (err error) {
		text, err = b.read(selector)
		for _, phrase := range phrases {
			if err == nil && !strings.Contains(text, phrase) {
				return fmt.Errorf("it shows %q", text)
			}
		}
		return err
	})
	return text
}

// until waits until a function in the page returns a truthy value.
func (b *tab) until(function string, args ...any) {
	b.e.T.Helper()
	// Wait takes nothing but true for true, not even an element that was found.
	if err := b.patient().Wait(rod.Eval("(...args) => Boolean(("+function+")(...args))", args...)); err != nil {
		b.e.T.Fatalf("Waiting for %s %v: %v", function, args, err)
	}
}

// click tries again if a live update replaces the element first.
func (b *tab) click(selector string) {
	b.e.T.Helper()
	b.e.Eventually("a click on "+selector, func() error {
		element, err := b.patient().Sleeper(rod.NotFoundSleeper).Element(selector)
		if err != nil {
			return err
		}
		return element.Click(proto.InputMouseButtonLeft, 1)
	})
}

func (b *tab) press(keys ...input.Key) {
	b.e.T.Helper()
	b.e.Must(b.page.Keyboard.Type(keys...))
}

// forbidReload returns a check that the document is still the one that shows now.
func (b *tab) forbidReload() (check func()) {
	b.eval(`() => { window.sameDocument = true }`)
	return func() {
		b.e.T.Helper()
		if !b.eval(`() => window.sameDocument === true`).Bool() {
			b.e.T.Error("The page was reloaded")
		}
	}
}
