package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/manifest"
)

// givenValues is one file of Helm values that the user names.
type givenValues struct {
	name, path string
	// chart is "" until it is known which it is for.
	chart string
	docs  []*inventory.Node
}

func (l *loader) readValues(ctx context.Context) error {
	for _, name := range l.Values {
		v, err := l.readValuesFile(ctx, name)
		if err == nil {
			l.values = append(l.values, v)
		} else if err := l.excuse(givenValuesFile(name), fmt.Errorf("--values %s: %w", name, err)); err != nil {
			return err
		}
	}
	return nil
}

// readValuesFile reads a FILE or CHART=FILE. A file in a chart's folder is for that chart.
func (l *loader) readValuesFile(ctx context.Context, name string) (*givenValues, error) {
	v := &givenValues{name: name}
	file := name
	if chart, rest, ok := strings.Cut(name, "="); ok && !l.isFile(l.fs.Abs(name)) {
		v.chart = l.fs.Abs(chart)
		file = rest
		if !l.fs.IsFile(filepath.Join(v.chart, "Chart.yaml")) {
			return nil, unusedError{hint.With(fmt.Errorf("%s is no chart in view", chart), "name the folder that holds its Chart.yaml")}
		}
	}
	var err error
	v.path, err = l.open(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(err, "the path is relative to the working directory")
	}
	if err != nil {
		return nil, err
	}
	v.docs, err = l.parseValues(v.path)
	if err != nil {
		return nil, err
	}
	for _, dir := range l.tree.charts {
		if v.chart == "" && files.Within(v.path, dir) {
			v.chart = dir
		}
	}
	// It may be another environment's chart, whose values must not go to the only one here.
	if dir := filepath.Dir(v.path); v.chart == "" && l.fs.IsFile(filepath.Join(dir, "Chart.yaml")) {
		v.chart = dir
	}
	switch {
	case v.chart != "":
	case len(l.tree.charts) == 1:
		v.chart = l.tree.charts[0]
	case len(l.tree.charts) == 0:
		return nil, unusedError{hint.With(errors.New("no chart is in view"), "add the chart's folder to the paths")}
	default:
		return nil, hint.With(fmt.Errorf("it is in no chart's folder, and %d charts are in view", len(l.tree.charts)),
			"write it as --values CHART_FOLDER="+name)
	}
	return v, nil
}

// parseValues reads a values file once. Jobs must not call it.
func (l *loader) parseValues(path string) ([]*inventory.Node, error) {
	if docs, known := l.parsedValues[path]; known {
		return docs, nil
	}
	text, err := l.fs.ReadText(path)
	if err != nil {
		return nil, err
	}
	docs, errs := manifest.Parse(l.table, l.fs.Rel(path), text)
	if len(errs) > 0 {
		return nil, errs[0]
	}
	if slices.ContainsFunc(docs, func(doc *inventory.Node) bool { return doc.Kind != inventory.Map }) {
		return nil, hint.With(errors.New("it is not a map of values"), "give a file that helm -f would take")
	}
	l.parsedValues[path] = slices.Clip(docs)
	return docs, nil
}

// checkValuesApplied fails if the user gave values to a chart of which no release counts.
func (l *loader) checkValuesApplied() error {
	for _, v := range l.values {
		if slices.ContainsFunc(l.jobs, func(j *job) bool { return j.chart == v.chart && j.counts() }) {
			continue
		}
		why := hint.With(fmt.Errorf("--values %s: chart %s is not among the paths, or is read only as another's dependency", v.name, l.fs.Rel(v.chart)),
			"add its folder to the paths, or give the values to the chart that depends on it")
		if err := l.excuse(givenValuesFile(v.name), unusedError{why}); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) valuesFor(chart string) (docs []*inventory.Node) {
	for _, v := range l.values {
		if v.chart == chart {
			docs = append(docs, v.docs...)
		}
	}
	return docs
}

// valuesHint names a file that would make a chart's defaults an environment's values.
func (l *loader) valuesHint(chart string) string {
	entries, _ := l.fs.ReadDir(chart) // it has been listed before
	for _, e := range entries {
		if name := e.Name(); isManifest(name) && strings.Contains(name, "values") && !strings.HasPrefix(name, "values.y") && !strings.HasSuffix(name, ".json") {
			return l.fs.Rel(filepath.Join(chart, name))
		}
	}
	return l.fs.Rel(chart) + "=FILE"
}
