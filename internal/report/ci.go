package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
)

// advice is a finding's message with what follows from it.
func advice(f finding.Finding) string {
	text := Plain(f.Message)
	if f.Symptom != "" {
		verb := "may"
		if f.Severity == finding.Error {
			verb = "will"
		}
		text += "\nYou " + verb + " see: " + Plain(f.Symptom)
	}
	return text + "\nFix: " + Plain(f.Fix)
}

// Source: escapeData and escapeProperty in packages/core of actions/toolkit.
var (
	githubData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "## [")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C", "##[", "## [")
)

// A FromTop turns the name of a file in a report into its path from the top of the repository, which is how GitHub finds it.
type FromTop func(file string) string

// GitHub writes each finding as a workflow command, which GitHub Actions shows on its line.
func GitHub(w io.Writer, r *finding.Report, fromTop FromTop) error {
	var out strings.Builder
	for _, f := range r.Findings {
		place, text := "", advice(f)
		if at := f.Location; at.File != "" {
			place = fmt.Sprintf("file=%s,line=%d,col=%d,", githubProperty.Replace(Plain(fromTop(at.File))), at.Line, at.Column)
		} else {
			text = Plain(at.String()) + ": " + text
		}
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", f.Severity, place, f.Rule, githubData.Replace(text))
	}
	_, err := io.WriteString(w, out.String()+"idpath: "+count(r)+"\n")
	return err
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifLocation struct {
	ID       int            `json:"id,omitempty"`
	Physical *sarifPhysical `json:"physicalLocation,omitempty"`
	Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	Message  *sarifText     `json:"message,omitempty"`
}

type sarifLogical struct {
	Name string `json:"fullyQualifiedName"`
}

type sarifPhysical struct {
	Artifact struct {
		URI string `json:"uri"`
	} `json:"artifactLocation"`
	Region struct {
		Line   int `json:"startLine"`
		Column int `json:"startColumn"`
	} `json:"region"`
}

type sarifRule struct {
	ID    string    `json:"id"`
	Short sarifText `json:"shortDescription"`
	Full  sarifText `json:"fullDescription"`
	Help  sarifText `json:"help"`
}

type sarifResult struct {
	Rule         string            `json:"ruleId"`
	Index        int               `json:"ruleIndex"`
	Level        finding.Severity  `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Related      []sarifLocation   `json:"relatedLocations,omitempty"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Columns string        `json:"columnKind"`
	Results []sarifResult `json:"results"`
}

// sarifPlace makes up a path for a live object, since GitHub refuses a whole upload over one result that has none.
// Source: rule GH1001 of microsoft/sarif-sdk, and the error "expected a physical location".
func sarifPlace(at finding.Location, fromTop FromTop) sarifLocation {
	place := sarifLocation{Physical: &sarifPhysical{}}
	file := path.Join("live", at.Object)
	if at.File == "" {
		place.Logical = []sarifLogical{{at.String()}}
	} else {
		file = fromTop(at.File)
	}
	place.Physical.Artifact.URI = (&url.URL{Path: file}).String()
	place.Physical.Region.Line = max(at.Line, 1)
	place.Physical.Region.Column = max(at.Column, 1)
	return place
}

// sarifLiteral keeps square brackets from making a link (section 3.11.6).
var sarifLiteral = strings.NewReplacer("](", "] (")

// SARIF writes the findings in version 2.1.0 of that format.
func SARIF(w io.Writer, r *finding.Report, catalog []*finding.Rule, version string, fromTop FromTop) error {
	run := sarifRun{Columns: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver.Name = "idpath"
	run.Tool.Driver.Version = version
	for _, rule := range catalog {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{rule.ID, sarifText{rule.Title}, sarifText{rule.Doc}, sarifText{rule.Doc}})
	}
	for i, fingerprint := range r.Fingerprints() {
		f := r.Findings[i]
		result := sarifResult{
			Rule: f.Rule, Index: slices.IndexFunc(catalog, func(rule *finding.Rule) bool { return rule.ID == f.Rule }), Level: f.Severity,
			Message: sarifText{sarifLiteral.Replace(advice(f))}, Locations: []sarifLocation{sarifPlace(f.Location, fromTop)}, Fingerprints: map[string]string{"idpath/v1": fingerprint},
		}
		for n, related := range f.Related {
			place := sarifPlace(related.Location, fromTop)
			place.ID = n + 1
			place.Message = &sarifText{sarifLiteral.Replace(Plain(cmp.Or(related.Message, "related")))}
			result.Related = append(result.Related, place)
		}
		run.Results = append(run.Results, result)
	}
	return JSON(w, struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}
