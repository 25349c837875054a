package scripts

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/cloud/github"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// The events and refs that a workflow runs for. Source: "Events that trigger workflows" in GitHub's documentation.

const (
	heads = "refs/heads/"
	tags  = "refs/tags/"
	// called is the event of a reusable workflow.
	called = "workflow_call"
	manual = "workflow_dispatch"
)

// onDefaultBranch lists the events whose ref is always the default branch.
var onDefaultBranch = among("schedule workflow_run repository_dispatch issue_comment issues discussion discussion_comment delete")

// events gives a workflow's "on" as a map. YAML 1.1 reads that key as true.
func events(doc *inventory.Node) *inventory.Node {
	on := doc.Get("true").Merge(doc.Get("on"))
	if on.Kind == inventory.Map {
		return on
	}
	all := inventory.NewMap("on", on.Origin)
	for _, event := range on.Values() {
		all.Items = append(all.Items, &inventory.Node{Kind: inventory.Null, Key: event.Text, Origin: event.Origin})
	}
	return all
}

// refPart stands for any text in a ref. A match may assume the usual one, if there is one.
func (j *jobReading) refPart(label, usual string) string {
	token := j.Symbols.New(sym.Symbol{Key: "github ref " + label + " " + usual, Label: label, Shape: sym.GitRef, Default: usual})
	j.refParts[token] = true
	return token
}

func (j *jobReading) defaultBranch(r *repository) string {
	return cmp.Or(j.Stated.DefaultBranch.Text, j.Symbols.New(sym.Symbol{
		Key: "github default branch " + r.top, Label: "default branch", Shape: sym.GitRef, Default: r.branch,
		Needs: "the repository's default branch, as github.defaultBranch in .idpath.yaml",
	}))
}

func (j *jobReading) triggers(r *repository, doc *inventory.Node) (all []inventory.Trigger) {
	for _, on := range events(doc).Items {
		add := func(choice inventory.RefChoice, ref string) *inventory.Trigger {
			all = append(all, inventory.Trigger{Event: on.Key, Origin: inventory.KeyOrigin(on.Origin), Choice: choice, Ref: ref})
			return &all[len(all)-1]
		}
		// The subject of a pull request that has been merged is not documented.
		isClosed := slices.ContainsFunc(on.Values("types"), func(v inventory.Value) bool { return v.Text == "closed" })
		switch {
		case on.Key == called:
		case on.Key == "push":
			branches, tagged := j.filtered(on, "branches", heads, "branch"), j.filtered(on, "tags", tags, "tag")
			if branches == nil && tagged == nil {
				branches = []string{heads + j.refPart("branch", "")}
				tagged = []string{tags + j.refPart("tag", "")}
			}
			for _, ref := range branches {
				isDefault := ref == heads+j.Stated.DefaultBranch.Text || ref == heads+r.branch && len(branches) == 1
				add(inventory.EveryRef, ref).MayNotExist = !isDefault && !j.Symbols.HasToken(ref)
			}
			for _, ref := range tagged {
				add(inventory.EveryRef, ref).Unsure = on.Get("tags").Present() == sym.No // there may never be one
			}
		case on.Key == "release":
			add(inventory.EveryRef, tags+j.refPart("tag", ""))
		case on.Key == "merge_group":
			add(inventory.EveryRef, heads+"gh-readonly-queue/"+j.refPart("entry", ""))
		case github.IsPullRequest(on.Key) && isClosed:
			add(inventory.UnknownRef, sym.Anything)
			if len(on.Values("types")) > 1 {
				add(inventory.EveryRef, j.pullRef(r, on.Key))
			}
		case github.IsPullRequest(on.Key):
			add(inventory.EveryRef, j.pullRef(r, on.Key))
		case on.Key == manual:
			add(inventory.ChosenRef, heads+j.refPart("branch of a manual run", cmp.Or(j.Stated.DefaultBranch.Text, r.branch)))
			add(inventory.ChosenRef, tags+j.refPart("tag", ""))
		case onDefaultBranch(on.Key):
			add(inventory.DefaultBranch, heads+j.defaultBranch(r))
		default:
			add(inventory.UnknownRef, sym.Anything)
		}
	}
	return all
}

func (j *jobReading) pullRef(r *repository, event string) string {
	if event == "pull_request" {
		return "refs/pull/" + j.Symbols.New(sym.Symbol{Key: "github pull request", Label: "number", Shape: sym.Number}) + "/merge"
	}
	return heads + j.defaultBranch(r)
}

// filterWildcard matches what stands for other text in a filter. A ? or + is about the character before it.
var filterWildcard = lazy.Compile(`(\*|\[[^\]]*\][?+]?|.[?+])+`)

// filtered lists the refs that the filters of one kind let through, or nil if there are none of that kind.
func (j *jobReading) filtered(on *inventory.Node, key, prefix, label string) (refs []string) {
	if ignored := on.Values(key + "-ignore"); ignored != nil {
		if slices.ContainsFunc(ignored, func(v inventory.Value) bool { return strings.Trim(v.Text, "*") == "" }) {
			return []string{}
		}
		return []string{prefix + j.refPart(label, "")}
	}
	if on.Get(key).Present() != sym.No {
		refs = []string{}
	}
	filters := on.Values(key)
	for i, filter := range filters {
		if strings.HasPrefix(filter.Text, "!") || slices.ContainsFunc(filters[i+1:], func(later inventory.Value) bool { return negates(later.Text, filter.Text) }) {
			continue
		}
		parts := 0
		refs = append(refs, prefix+filterWildcard.ReplaceAllStringFunc(filter.Text, func(string) string {
			parts++
			if parts > 1 {
				return j.refPart(label+" part "+strconv.Itoa(parts), "")
			}
			return j.refPart(label, "")
		}))
	}
	return refs
}

var filterPiece = lazy.Compile(`\*\*?|\[[^\]]*\]|\\.|.`)

// negates reports whether a later filter takes back all that an earlier one lets through.
func negates(later, earlier string) bool {
	pattern, isNegative := strings.CutPrefix(later, "!")
	if !isNegative || pattern == earlier {
		return isNegative
	}
	if at := filterWildcard.FindStringIndex(earlier); at != nil {
		start, isOpen := strings.CutSuffix(pattern, "**")
		return isOpen && strings.HasPrefix(earlier[:at[0]], start)
	}
	whole, err := regexp.Compile("^" + filterPiece.ReplaceAllStringFunc(pattern, func(piece string) string {
		switch {
		case piece == "**":
			return ".*"
		case piece == "*":
			return "[^/]*"
		case piece == "?" || piece == "+" || piece[0] == '[':
			return piece
		}
		return regexp.QuoteMeta(strings.TrimPrefix(piece, `\`))
	}) + "$")
	return err == nil && whole.MatchString(earlier)
}

// fitsRef is fits for a text with an unknown part. Where a condition singles out some of a trigger's refs,
// those become a trigger of their own, and this one stands for the rest.
func (w *workflowRun) fitsRef(text, other, before, after string) sym.Tri {
	s := w.signing
	if w.Symbols.HasToken(other) || w.isOpaque(text) && w.Symbols.Bare(text) != nil && w.Symbols.Bare(text).Shape == nil {
		return sym.Maybe
	}
	fits := w.Symbols.Matcher().Like(before+escapeWildcards(other)+after, text)
	start, isRef := strings.CutSuffix(s.trigger.Ref, text)
	isOpen := false
	w.Symbols.Replace(text, func(token string, _ *sym.Symbol) string {
		isOpen = isOpen || s.refParts[token]
		return ""
	})
	if fits == sym.No || !isRef || !isOpen {
		return fits
	}
	if before+after != "" && fits == sym.Yes {
		return fits
	}
	if before != "" {
		return sym.Maybe
	}
	narrowed := s.trigger
	narrowed.Ref = start + other
	if after != "" {
		narrowed.Ref += s.refPart("name", "")
	}
	if sym.GitRef.Fits(other) && !slices.ContainsFunc(s.queue, func(t inventory.Trigger) bool { return t.Event == narrowed.Event && t.Ref == narrowed.Ref }) {
		narrowed.Unsure = false
		s.queue = append(s.queue, narrowed)
	}
	return sym.No
}

// describeRun sets what the github context holds for a trigger.
func (w *workflowRun) describeRun() {
	t, r := w.signing.trigger, w.signing.repository
	set := func(name, text string) { w.setContext("github."+name, value{text: text}) }
	if t.Event == "" {
		return
	}
	name := r.Owner + "/" + r.Name
	set("event_name", t.Event)
	set("repository", name)
	set("repository_owner", r.Owner)
	set("event.repository.name", r.Name)
	set("event.repository.fork", "false")
	if github.IsPullRequest(t.Event) {
		// A fork's runs get no token and no secrets, so they are not followed.
		set("event.pull_request.head.repo.full_name", name)
		set("event.pull_request.head.repo.fork", "false")
	}
	if t.Choice == inventory.UnknownRef {
		return
	}
	set("ref", t.Ref)
	if short, isTag := strings.CutPrefix(t.Ref, tags); isTag {
		set("ref_type", "tag")
		set("ref_name", short)
	} else {
		set("ref_type", "branch")
		set("ref_name", strings.TrimPrefix(strings.TrimPrefix(t.Ref, heads), "refs/pull/"))
	}
}

// payloadOwners has the parts of github.event that only some events have. Source: "Webhook events and payloads".
var payloadOwners = map[string]string{
	"head_commit": "push", "commits": "push", "pusher": "push", "release": "release", "merge_group": "merge_group",
	"workflow_run": "workflow_run deployment deployment_status", "schedule": "schedule", "client_payload": "repository_dispatch",
	"issue": "issues issue_comment", "comment": "issue_comment commit_comment discussion_comment pull_request_review_comment",
}

// isEmptyFor reports whether a part of the github context is absent in a run for an event.
func isEmptyFor(event, path string) bool {
	if inner, isPayload := strings.CutPrefix(path, "github.event."); isPayload && event != "" {
		part, _, _ := strings.Cut(inner, ".")
		if owners := payloadOwners[part]; owners != "" {
			return !slices.Contains(strings.Fields(owners), event)
		}
	}
	isOfPull := path == "github.head_ref" || path == "github.base_ref" || strings.HasPrefix(path, "github.event.pull_request")
	return isOfPull && event != "" && !strings.HasPrefix(event, "pull_request")
}

// sample gives a ref that fits a trigger's, and that no trust would name by itself.
func (j *jobReading) sample(ref string) string {
	return j.Symbols.Replace(ref, func(token string, _ *sym.Symbol) string {
		if j.refParts[token] {
			return "other"
		}
		return token
	})
}
