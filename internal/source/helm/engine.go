package helm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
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

	"github.com/idpath/idpath/internal/source/manifest"
	"github.com/idpath/idpath/internal/source/worker"
)

const (
	timeout   = 20 * time.Second
	maxOutput = 64 << 20
)

// Task renders charts in a child process.
var Task = &worker.Task{Name: "helm", Serve: serve}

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

// A renderKey stands for all that a job holds.
type renderKey [sha256.Size]byte

func (j job) key(c *local) renderKey {
	return sha256.Sum256(appendData(fmt.Appendf(nil, "%x %q %q %t", c.digest(), j.Name, j.Namespace, j.Lenient), j.Values))
}

// appendData writes values so that no two give the same text. JSON would not tell 1 from 1.0, which templates do.
func appendData(text []byte, data any) []byte {
	switch data := data.(type) {
	case map[string]any:
		text = append(text, '{')
		for _, key := range slices.Sorted(maps.Keys(data)) {
			text = appendData(strconv.AppendQuote(text, key), data[key])
		}
		return append(text, '}')
	case []any:
		text = append(text, '[')
		for _, item := range data {
			text = appendData(text, item)
		}
		return append(text, ']')
	}
	return fmt.Appendf(text, "(%T %#[1]v)", data)
}

// run has a child render a job, unless one has done the same, and returns the text of each template.
func (r *Reader) run(ctx context.Context, c *local, j job) (map[string]string, error) {
	key := j.key(c)
	defer r.Memo.Hold(key)()
	result, known := worker.Recall[rendered](r.Memo, key)
	if !known {
		registerValues()
		err := Task.Run(ctx, r.clock, func(child *worker.Conn) error {
			if err := child.Send(j); err != nil {
				return err
			}
			return child.Receive(&result)
		})
		if err != nil {
			return nil, err
		}
		if result.Err != "" {
			result.Err = j.withoutValues(c, result.Err)
		}
		r.Memo.Keep(key, result)
	}
	if result.Err != "" {
		return nil, errors.New(result.Err)
	}
	return result.Output, nil
}

func serve(parent *worker.Conn) error {
	registerValues()
	var j job
	if err := parent.Receive(&j); err != nil {
		return err
	}
	output, err := render(j)
	if err != nil {
		return parent.Send(rendered{Err: err.Error()})
	}
	return parent.Send(rendered{Output: output})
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
	output, err := engine.Engine{LintMode: j.Lenient, CustomTemplateFuncs: replaced()}.RenderWithContext(context.Background(), c, values)
	size, marks := 0, 0
	for _, text := range output {
		size += len(text)
		marks += manifest.Marks([]byte(text))
	}
	if size > maxOutput {
		return nil, fmt.Errorf("it renders more than %d MiB", maxOutput>>20)
	}
	if marks > manifest.MaxValues {
		return nil, fmt.Errorf("it renders more than %d lines and punctuation marks", manifest.MaxValues)
	}
	return output, err
}

// replaced holds the functions that would make two runs differ, or spend seconds on keys and copies.
func replaced() template.FuncMap {
	type certificate struct{ Cert, Key string }
	funcs := template.FuncMap{
		"deepCopy":     deepCopy,
		"mustDeepCopy": deepCopy,
		"now":          func() time.Time { return time.Unix(0, 0).UTC() },
		"uuidv4":       func() string { return "00000000-0000-0000-0000-000000000000" },
		"randInt":      func(low, _ int) int { return low },
		"shuffle":      func(s string) string { return s },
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
