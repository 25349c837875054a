package helm

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
)

// Helm's engine ignores cancellation, and a dict that contains itself kills the
// process despite recover. So charts render in child copies of this program,
// one job at a time each, which are killed past a limit.

const (
	childVariable = "IDPATH_RENDER_CHILD"

	defaultTimeout = 20 * time.Second
	maxMemory      = 1 << 30
	maxOutput      = 64 << 20
)

type job struct {
	Files           []*archive.BufferedFile
	Values          map[string]any
	Name, Namespace string
	Lenient         bool
}

type rendered struct {
	Output map[string]string
	Err    string
}

var registerValues = sync.OnceFunc(func() {
	gob.Register(map[string]any{})
	gob.Register([]any{})
})

// ServeIfChild renders charts and exits, if this process was started to. Every
// program that reads charts must call it first.
func ServeIfChild() {
	if os.Getenv(childVariable) == "" {
		return
	}
	registerValues()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	debug.SetMaxStack(128 << 20)
	go watch(os.Getppid())
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var j job
		if in.Decode(&j) != nil {
			os.Exit(0)
		}
		output, err := render(j)
		result := rendered{Output: output}
		if err != nil {
			result = rendered{Err: err.Error()}
		}
		if out.Encode(result) != nil {
			os.Exit(0)
		}
	}
}

// watch ends a child that has grown too large, or whose parent is gone.
func watch(parent int) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		if metrics.Read(sample); sample[0].Value.Uint64() > maxMemory || os.Getppid() != parent {
			os.Exit(1)
		}
	}
}

func render(j job) (map[string]string, error) {
	c, err := loader.LoadFiles(j.Files)
	if err != nil {
		return nil, err
	}
	c.Metadata.Dependencies = slices.DeleteFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool {
		return !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == d.Name })
	})
	if err := chartutil.ProcessDependencies(c, j.Values); err != nil {
		return nil, err
	}
	// A schema may hold a $ref, which Helm would fetch.
	const skipSchema = true
	options := common.ReleaseOptions{Name: j.Name, Namespace: j.Namespace, Revision: 1, IsInstall: true}
	values, err := util.ToRenderValuesWithSchemaValidation(c, j.Values, options, nil, skipSchema)
	if err != nil {
		return nil, err
	}
	output, err := engine.Engine{LintMode: j.Lenient, CustomTemplateFuncs: constants()}.RenderWithContext(context.Background(), c, values)
	size := 0
	for _, text := range output {
		size += len(text)
	}
	if size > maxOutput {
		return nil, fmt.Errorf("it renders more than %d MiB", maxOutput>>20)
	}
	return output, err
}

// constants replaces the functions that would make two runs differ, or spend seconds on keys.
func constants() template.FuncMap {
	type certificate struct{ Cert, Key string }
	funcs := template.FuncMap{
		"now":     func() time.Time { return time.Unix(0, 0).UTC() },
		"uuidv4":  func() string { return "00000000-0000-0000-0000-000000000000" },
		"randInt": func(low, _ int) int { return low },
		"shuffle": func(s string) string { return s },
	}
	for _, name := range []string{"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes"} {
		funcs[name] = func(n int) string { return string(bytes.Repeat([]byte("x"), min(max(n, 0), 1<<16))) }
	}
	for _, name := range []string{"genPrivateKey", "bcrypt", "htpasswd", "encryptAES"} {
		funcs[name] = func(...any) string { return "generated" }
	}
	for _, name := range []string{"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey", "buildCustomCert"} {
		funcs[name] = func(...any) certificate { return certificate{"generated", "generated"} }
	}
	return funcs
}

// A pool keeps children for reuse.
type pool struct {
	once sync.Once
	// idle holds a child, or nil, for each job that may run at once.
	idle chan *child
}

type child struct {
	cmd   *exec.Cmd
	stdin io.Closer
	in    *gob.Encoder
	out   *gob.Decoder
}

func (p *pool) init() {
	p.once.Do(func() {
		registerValues()
		p.idle = make(chan *child, runtime.GOMAXPROCS(0))
		for range cap(p.idle) {
			p.idle <- nil
		}
	})
}

func start() (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.Background(), self)
	cmd.Env = []string{childVariable + "=1"}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{cmd, stdin, gob.NewEncoder(stdin), gob.NewDecoder(stdout)}, cmd.Start()
}

func (c *child) stop() {
	// Errors here only say that the child has already gone.
	_ = c.stdin.Close()
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

func (p *pool) render(j job, timeout time.Duration) (map[string]string, error) {
	p.init()
	c := <-p.idle
	defer func() { p.idle <- c }()
	if c == nil {
		started, err := start()
		if err != nil {
			return nil, fmt.Errorf("starting the renderer: %w", err)
		}
		c = started
	}
	process := c.cmd.Process
	timer := time.AfterFunc(timeout, func() { _ = process.Kill() })
	var result rendered
	err := c.in.Encode(j)
	if err == nil {
		err = c.out.Decode(&result)
	}
	if inTime := timer.Stop(); err != nil || !inTime {
		c.stop()
		if c = nil; !inTime {
			return nil, fmt.Errorf("it did not finish within %s; look for an endless loop", timeout)
		}
		return nil, fmt.Errorf("it needs more than %d MiB or recurses without end", maxMemory>>20)
	}
	if result.Err != "" {
		return nil, errors.New(result.Err)
	}
	return result.Output, nil
}

func (p *pool) close() {
	p.init()
	for range cap(p.idle) {
		if c := <-p.idle; c != nil {
			c.stop()
		}
	}
}
