package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idpath/idpath/internal/change"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/explain"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/source/files"
)

type grantFlags struct {
	sources
	change.Grant
	mechanism *choice
	write     bool
	denial    string
}

func grantCommand(p Process) *cobra.Command {
	f := &grantFlags{mechanism: newChoice("auto")}
	for _, recipe := range catalog.Recipes() {
		f.mechanism.allowed = append(f.mechanism.allowed, recipe.Mechanism.ID)
	}
	cmd := &cobra.Command{
		Use:   "grant [PATH...] -w KIND/NAME [--identity NAME]",
		Short: "Write every link that a workload needs to sign in as an identity",
		Example: `  # Print the patch. --write applies it.
  idpath grant . -w deploy/api --identity id-api --role 'Key Vault Secrets User' --scope azurerm_key_vault.main
  idpath grant . -w deploy/api --identity shop-api --policy aws_iam_policy.queue --write

  # Allow what the log says was refused, for the identity that the workload has.
  kubectl logs deploy/api | idpath grant . -w deploy/api --denial -

  # With no Terraform, print kubectl and cloud commands. None is run.
  idpath grant --live -w deploy/api -n shop --identity shop-api`,
		Long: `It adds what is missing of the ServiceAccount, the pod's settings, the issuer's registration, the
identity, its trust and its permission. With no --role, --policy or --denial, a program that idpath
knows gets the narrowest permission that it needs. Without --identity, only a permission is written.`,
		RunE: func(cmd *cobra.Command, paths []string) error { return f.run(cmd.Context(), p, paths) },
	}
	flags := cmd.Flags()
	f.addFlags(flags, "write it for")
	flags.StringVar(&f.Identity, "identity", "", "the `NAME` of a new identity, or the name or address of one in the files")
	flags.StringVar(&f.Role, "role", "", "grant it this `ROLE` of Azure or Google Cloud")
	flags.StringVar(&f.Scope, "scope", "", "grant the role on `RESOURCE`: a Terraform address, or an id")
	flags.StringVar(&f.Policy, "policy", "", "attach this AWS `POLICY`: an ARN, or a Terraform address")
	flags.StringVar(&f.denial, "denial", "", "allow what was refused in `TEXT`: an error, a log file, or - for standard input")
	flags.Var(f.mechanism, "mechanism", "how it signs in")
	flags.BoolVar(&f.Existing, "existing", false, "the identity exists outside these files: look it up")
	flags.BoolVar(&f.Import, "import", false, "the identity exists outside these files: adopt it")
	flags.StringVar(&f.ResourceGroup, "resource-group", "", "put an Azure identity in `GROUP`, and not in the cluster's")
	flags.StringVar(&f.Account, "account", "", "the `NAME` of a new ServiceAccount, in place of the workload's")
	flags.StringVar(&f.Cluster, "on", "", "the `CLUSTER` that it runs on, by address or name")
	flags.StringVar(&f.Root, "root", "", "put the identity in the root module in `DIR`")
	flags.BoolVar(&f.write, "write", false, "edit the files")
	return cmd
}

func (f *grantFlags) run(ctx context.Context, p Process, paths []string) error {
	switch {
	case f.Workload == "":
		return hint.With(errors.New("grant needs a workload"), "write it as in idpath grant . -w deploy/api --identity shop-api")
	case f.Identity == "" && (f.Existing || f.Import || f.live.on || f.ResourceGroup+f.Account+f.Cluster+f.Root != "" || f.mechanism.value != "auto"):
		return hint.With(errors.New("without --identity only a grant is written, and the flags for a sign-in and --live do not apply"),
			"add --identity NAME, or leave them out")
	case f.denial != "" && f.Role+f.Policy != "":
		return hint.With(errors.New("--denial works the grant out, and --role or --policy names it"), "give one of them")
	case f.Existing && f.Import:
		return hint.With(errors.New("--existing looks the identity up, and --import adopts it"), "give one of them")
	case f.Account != "" && len(validation.IsDNS1123Subdomain(f.Account)) > 0:
		return hint.With(fmt.Errorf("--account %q is no name for a ServiceAccount", f.Account),
			"use lower-case letters, digits and dashes")
	case f.mechanism.value != "auto":
		f.Mechanism = catalog.Recipe(f.mechanism.value).Mechanism
	}
	if err := f.readDenials(p, paths); err != nil {
		return err
	}
	if fs := files.New(p.Dir); f.Root != "" {
		f.Root = fs.Rel(fs.Abs(f.Root))
	}
	f.live.also = wantedAs(f.Identity)
	o, err := f.options(p, paths)
	o.AsOne = true
	if err != nil {
		return err
	}
	if o.Live != nil {
		live, err := engine.Read(ctx, o, nil)
		if err != nil {
			return err
		}
		if !hasTerraform(live.Views[0]) {
			return f.printCommands(p, live)
		}
		exists := slices.ContainsFunc(live.Views[0].Now.Identities, func(i *inventory.Identity) bool { return i.Name.Text == f.Identity })
		f.Existing = f.Existing || exists && !f.Import
		o.Live = nil
		o.Selection = live.Selection
	}
	start, err := openWhole(ctx, o)
	if err != nil {
		return err
	}
	done, notes, err := f.draft(ctx, start, start.Selection)
	if withheld, ok := errors.AsType[*change.Withheld](err); ok {
		return withEnvironments(ctx, o, p.sayWithheld(withheld, start))
	}
	// The workload, or the identity that it has, may come with an environment's values.
	if err != nil && (f.Identity == "" || start.Selection.InView(start.Views[0].Meant) != nil) {
		return withEnvironments(ctx, o, err)
	}
	if err != nil {
		return err
	}
	own := done.Report.Select(start.Selection.Keeps, false)
	if len(done.Files()) == 0 && len(f.Denied) > 0 && f.OnlyAccess {
		p.say("found nothing to write")
		p.sayNotes(notes)
		return nil
	}
	if len(done.Files()) == 0 {
		return p.sayNothingToWrite(own, notes)
	}
	if err := p.deliver(done, start, f.write); err != nil {
		return err
	}
	p.sayNotes(notes)
	for _, left := range own.Findings {
		p.sayFinding(left)
	}
	return nil
}

func (f *grantFlags) draft(ctx context.Context, start *change.Draft, chosen engine.Selection) (done *change.Draft, notes []string, err error) {
	if f.Identity == "" {
		return f.Access(ctx, start, chosen)
	}
	f.Host, err = chosen.Host(start.Views[0].Meant)
	if err == nil {
		f.Job, err = chosen.Job(start.Views[0].Meant)
	}
	if err == nil && f.Host == nil && f.Job == nil {
		f.Object, err = chosen.Object(start.Views[0].Meant)
	}
	if err != nil {
		return nil, nil, err
	}
	return f.Files(ctx, start)
}

func (f *grantFlags) readDenials(p Process, paths []string) error {
	if f.denial == "" {
		return nil
	}
	if f.denial == "-" && slices.Contains(paths, "-") {
		return hint.With(errors.New("standard input cannot be edited"), "name the folders")
	}
	text, err := p.textOf([]string{f.denial}, nil)
	if err != nil {
		return err
	}
	// A policy for each object of a bucket is nothing that anyone would review.
	const most = 50
	f.Denials = explain.Denials(text)
	switch {
	case len(f.Denials) == 0:
		return hint.With(errors.New("--denial holds no denied call that idpath knows"), "give the error's text, a log file, or - and a log; idpath explain reads errors of other kinds")
	case len(f.Denials) > most:
		return hint.With(fmt.Errorf("--denial holds more than %d different denials", most), "give one for each action, with a --scope that holds their resources")
	}
	return nil
}

func (p Process) sayNotes(notes []string) {
	for _, note := range notes {
		p.say("note: %s", note)
	}
}

func (p Process) sayFinding(f finding.Finding) {
	p.say("%s: %s; %s [%s]", string(f.Severity), f.Message, f.Fix, f.Rule)
}

// sayWithheld prints all that the user needs to make the edits by hand, and returns the command's error.
func (p Process) sayWithheld(w *change.Withheld, start *change.Draft) error {
	if err := p.printByHand(w.Draft, start); err != nil {
		return err
	}
	p.say("the whole recipe:")
	for _, half := range w.Recipe {
		p.say("  %s", half)
	}
	return hint.With(w, "nothing was written; follow the recipe by hand, or remove that cause and run the command again")
}

// sayNothingToWrite claims that every link is there only if the check of the workload's paths shows it.
func (p Process) sayNothingToWrite(own *finding.Report, notes []string) error {
	var open []string
	for _, path := range own.Paths {
		for _, l := range path.Links {
			if l.Status == finding.Unknown || l.Status == finding.Broken {
				open = append(open, "the "+string(l.Link)+" link is "+string(l.Status)+": "+l.Detail)
			}
		}
	}
	if len(open) == 0 && len(own.Paths) > 0 {
		p.say("every link is there already")
		p.sayNotes(notes)
		return nil
	}
	p.say("found nothing to write, but the files do not prove every link")
	for _, text := range slices.Concat(open, notes) {
		p.say("  %s", text)
	}
	for _, f := range own.Findings {
		p.sayFinding(f)
	}
	if own.Has(finding.Error) {
		return errFound
	}
	return nil
}

// hasTerraform reports whether files that declare a cluster were laid over the live one.
func hasTerraform(v engine.View) bool {
	return v.Now != nil && slices.ContainsFunc(v.Meant.Clusters, func(c *inventory.Cluster) bool { return c.Unit.Top().Pinned != nil })
}

// printCommands is for a live cluster with no Terraform to write in.
func (f *grantFlags) printCommands(p Process, live *engine.Result) (err error) {
	if f.write {
		return hint.With(errors.New("with --live and no Terraform there is no file to write"), "leave out --write, and run the commands that it prints")
	}
	if f.denial != "" {
		return hint.With(errors.New("--denial writes Terraform, and none is in view"), "add it to the paths, or give the text to idpath explain --live")
	}
	if f.live.noCloud {
		return hint.With(errors.New("the commands must name the cluster's cloud account, which --no-cloud keeps from being read"), "leave out --no-cloud, or add the cluster's Terraform to the paths")
	}
	w := live.Views[0].Running()
	if f.Object, err = live.Selection.Object(w); err != nil {
		return err
	}
	lines, err := f.Commands(w)
	whole := true
	for _, g := range w.Gaps {
		if g.Needs != "" && g.Cloud != "" {
			whole = false
			p.say("warning: %s was not read, so a command may repeat what is there: %s", g.What, g.Reason)
		}
	}
	if err == nil && len(lines) == 0 && whole {
		p.say("every link is there already")
	} else if err == nil && len(lines) == 0 {
		p.say("found nothing to change in what could be read")
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(p.Stdout, report.Plain(line)); err != nil {
			return err
		}
	}
	return err
}

// openFiles checks every workload, chosen or not, so that an edit's effect on the others is seen.
func openFiles(ctx context.Context, o engine.Options) (*change.Draft, error) {
	if slices.Contains(o.Paths, "-") {
		return nil, hint.With(errors.New("standard input cannot be edited"), "name the folders")
	}
	o.KeepAll = true
	return change.Open(ctx, o)
}

// openWhole is openFiles for one environment.
func openWhole(ctx context.Context, o engine.Options) (*change.Draft, error) {
	d, err := openFiles(ctx, o)
	if err != nil || len(d.Views) == 1 {
		return d, err
	}
	var choices []string
	for _, v := range d.Views {
		choices = append(choices, v.Environment)
	}
	return nil, hint.Ambiguous("the settings have several environments", "--environment ", choices)
}

// deliver writes a draft, or prints its patch.
func (p Process) deliver(done, start *change.Draft, toDisk bool) error {
	if !toDisk {
		return p.printPatch(p.Stdout, done, start)
	}
	err := save(done)
	if err == nil {
		p.sayWritten(done)
	}
	return err
}
