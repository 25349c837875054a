package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/signin/host/entratest"
	"github.com/idpath/idpath/internal/source/load"
)

func TestMain(m *testing.M) {
	load.ServeIfChild()
	http.DefaultTransport.(*http.Transport).DialContext = entratest.DialLoopback
	if os.Getenv("TEST_NO_DNS") != "" {
		http.DefaultTransport.(*http.Transport).DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Net: network, Err: &net.DNSError{Name: address, Err: "no such host"}}
		}
	}
	main := func() { os.Exit(Main()) }
	testscript.Main(m, map[string]func(){"idpath": main, "tofu": main})
}

// run runs a command in this process.
func run(dir string, args ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	status = Run(Process{Args: args, Dir: dir, Stdout: &out, Stderr: &errs})
	return out.String(), errs.String(), status
}

// saveTree keeps a copy of a folder for tools/compare, if that is what runs the tests.
func saveTree(dir string) error {
	into := os.Getenv("IDPATH_SAVE_TREES")
	if into == "" {
		return nil
	}
	tree, err := filesBelow(dir)
	if err != nil {
		return err
	}
	return writeFiles(filepath.Join(into, fmt.Sprintf("%.8x", sha256.Sum256([]byte(fmt.Sprint(tree))))), tree)
}

// checkFolder runs check in a folder, and holds the result to the JSON contract.
func checkFolder(dir string) (*finding.Report, error) {
	if err := saveTree(dir); err != nil {
		return nil, err
	}
	stdout, stderr, status := run(dir, "check", "--format", "json")
	r := &finding.Report{}
	if err := json.Unmarshal([]byte(stdout), r); err != nil {
		return nil, errors.New("no report: " + stderr)
	}
	if strings.Contains(stdout, ": null") || strings.Contains(stdout, "zqx") {
		return r, errors.New("no list may be null, and no token may be shown: " + stdout)
	}
	return r, keepsContract(dir, r, status)
}

// keepsContract holds the report on a folder to what docs/json.md promises.
func keepsContract(dir string, r *finding.Report, status int) error {
	var problems []error
	demand := func(holds bool, what string) {
		if !holds {
			problems = append(problems, errors.New(what))
		}
	}
	demand(status == exitFound == r.Has(finding.Error), "the exit status must say whether there is an error")
	for i, p := range r.Paths {
		demand(len(p.Links) == len(finding.Links), "a path must have six links")
		for _, v := range p.Links {
			broken := slices.ContainsFunc(r.Findings, func(f finding.Finding) bool {
				return f.Severity == finding.Error && f.Link == v.Link && slices.Contains(f.Paths, i)
			})
			demand(broken == (v.Status == finding.Broken), "a link must be broken exactly when it has an error")
			demand(v.Status != finding.Unknown || v.Needs != "", "an unknown link must say what it needs: "+v.Detail)
		}
	}
	for _, f := range r.Findings {
		demand(f.Fix != "" && f.Location.Line > 0, f.Rule+" must have a fix and a line")
		_, err := os.Stat(filepath.Join(dir, f.Location.File))
		demand(err == nil, f.Rule+" must point at a file of the user's, not "+f.Location.File)
	}
	return errors.Join(problems...)
}

func mustCheck(t *testing.T, dir string) *finding.Report {
	t.Helper()
	r, err := checkFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// filesBelow returns the files below a folder, by relative name.
func filesBelow(dir string) (map[string]string, error) {
	tree := map[string]string{}
	return tree, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			tree[name] = string(text)
		}
		return err
	})
}

func writeFiles(dir string, tree map[string]string) error {
	for name, text := range tree {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func readTree(tb testing.TB, dir string) map[string]string {
	tb.Helper()
	tree, err := filesBelow(dir)
	if err != nil {
		tb.Fatal(err)
	}
	return tree
}

// writeTree puts files in a new folder, whose name has a space in it.
func writeTree(tb testing.TB, tree map[string]string) string {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), "my repo")
	if err := writeFiles(dir, tree); err != nil {
		tb.Fatal(err)
	}
	return dir
}

func abs(tb testing.TB, path ...string) string {
	tb.Helper()
	dir, err := filepath.Abs(filepath.Join(path...))
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}
