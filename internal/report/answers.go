package report

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
)

// Explanation writes the confirmed causes with their lines, or else the likely ones with the command that tells them apart.
func Explanation(w io.Writer, e *finding.Explanation, opts TextOptions) error {
	t := &text{page: page{colour: opts.Colour}, source: opts.Source}
	for _, name := range slices.Sorted(maps.Keys(e.Facts)) {
		t.line("%-10s %s", name+":", e.Facts[name])
	}
	t.denials(e.Denials)
	found := slices.DeleteFunc(slices.Clone(e.Causes), func(c finding.Cause) bool { return c.Finding == nil })
	for _, c := range found {
		label, sign := "likely:", finding.Unknown
		t.gap()
		if c.Confirmed {
			label, sign = "confirmed:", finding.Broken
		}
		t.line("%s %s %s (the %s link)", t.mark(sign), t.paint(bold, label), c.Title, string(c.Link))
		t.line("  %s\n", c.Explanation)
		t.finding(*c.Finding, t.paint(marks[sign].colour, string(c.Finding.Severity)+":"))
	}
	if rest := e.Causes[len(found):]; len(rest) > 0 && !e.Causes[0].Confirmed {
		t.causes(e, rest, opts.Verbose)
	}
	for _, note := range e.Notes {
		t.gap()
		t.line("note: %s", note)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *text) causes(e *finding.Explanation, causes []finding.Cause, verbose bool) {
	for i, c := range causes {
		t.gap()
		if i == shown && !verbose {
			var ids []string
			for _, other := range causes[i:] {
				ids = append(ids, other.Rule)
			}
			t.line("also possible (--verbose describes them): %s", strings.Join(ids, ", "))
			break
		}
		t.line("%d. %s (the %s link)  %s", i+1, t.paint(bold, c.Title), string(c.Link), t.paint(dim, "["+c.Rule+"]"))
		t.line("   %s", c.Explanation)
	}
	t.gap()
	var flags []string
	if !e.Read.Files {
		flags = append(flags, "--in PATH")
	}
	if !e.Read.Live {
		flags = append(flags, "--live")
	}
	advice := "run"
	if len(flags) > 0 {
		advice = "add " + strings.Join(flags, " or ") + ", or run"
	}
	t.line("%s %s", t.paint(green, "to tell which:"), advice)
	for _, same := range groups(causes, func(c finding.Cause) string { return c.Test }) {
		t.line("  %s", same[0].Test)
	}
	if slices.ContainsFunc(causes, func(c finding.Cause) bool { return c.Test == finding.ProbeInPod }) {
		t.line("if the pod's image has no idpath, idpath probe --help shows how to run it beside the pod")
	}
}

// Access writes who can use each identity.
func Access(w io.Writer, all []finding.Access, inColour bool) error {
	t := &text{page: page{colour: inColour}}
	for _, a := range all {
		t.gap()
		t.line("%s (%s, in %s)", t.paint(bold, a.Identity), a.Cloud.Title(), a.Scope)
		if len(a.Trusts) == 0 {
			t.line("  no trust in view lets anything in")
		}
		for _, trust := range a.Trusts {
			t.gap()
			remark := styled("")
			if trust.Unused {
				remark = "  " + t.paint(yellow, "unused")
			} else if trust.Kind == "outside" && len(trust.Jobs) == 0 {
				remark = "  " + t.paint(yellow, "outside")
			}
			t.line("  %s%s", trust.Subject, remark)
			t.line("    %s", t.paint(dim, "through "+trust.Issuer+", at "+trust.Location.String()))
			t.jobs(trust.Jobs)
			for _, account := range trust.Accounts {
				status := finding.Unknown
				if account.Sure {
					status = finding.OK
				}
				t.line("    %s ServiceAccount %s/%s", t.mark(status), account.Namespace, account.Name)
				for _, ref := range account.Workloads {
					t.line("        %s uses it", name(ref))
				}
				for _, ref := range account.Others {
					t.line("        %s could", name(ref))
				}
			}
		}
		t.chains(a.Chains)
		for _, why := range a.Incomplete {
			t.gap()
			t.line("  there may be more: %s", why)
		}
	}
	_, err := io.WriteString(w, t.String())
	return err
}

// jobs writes those that a trust lets in.
func (t *text) jobs(all []finding.Job) {
	for _, job := range all {
		status := finding.Unknown
		title := name(job.Workload)
		verb := "could use it"
		if job.Sure {
			status = finding.OK
		}
		if job.Uses {
			verb = "uses it"
		}
		if job.Environment != "" {
			title += " [" + job.Environment + "]"
		}
		t.line("    %s %s %s, on %s", t.mark(status), title, verb, strings.Join(job.Events, ", "))
	}
}
