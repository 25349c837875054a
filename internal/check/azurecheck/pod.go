package azurecheck

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Platform is Azure as Kubernetes sign-ins meet it.
var Platform = &kube.Platform{
	Cloud:  inventory.Azure,
	Shows:  func(p *kube.SignIn) bool { return Of(p).shows() },
	Follow: follow,
	OptsIn: func(p *kube.SignIn) bool {
		return p.Pod != nil && !p.Quiet && p.Pod.Labels.Get(inventory.AzureUse).Present() == sym.Yes
	},
	ErrNoIdentity: func(p *kube.SignIn) string {
		if p.Asked.Text != "" && p.Refusal() != "" {
			return p.Refusal()
		}
		return azure.ErrNoClientID
	},
	TrustsIssuer: func(p *kube.SignIn, issuer string) bool {
		return slices.ContainsFunc(DecisionOf(p.Path).Credentials, func(c *inventory.Credential) bool { return c.Issuer.Text == issuer })
	},
}

var injector = &kube.Injector{
	IDVariable:    azure.EnvClientID,
	TokenVariable: azure.EnvTokenFile,
	Prefix:        "AZURE_",
	SkipKey:       azure.SkipContainers,
	Skipped:       azure.Skipped,
	EnableCommand: azure.EnableCommand,
	ErrNoToken:    azure.ErrNoTokenFile,
	ErrNoID:       azure.ErrNoClientID,
	ErrDown:       azure.ErrWebhookDown,
}

// Delivery is how an Azure token gets to a pod's programs.
type Delivery struct {
	// Webhook says whether the cluster has one, and Version which.
	Webhook   sym.Tri
	Version   version.Range
	VersionAt inventory.Origin
	// Settings are those that it is taken to have, and TokenFile where it then puts the token.
	Settings  azure.Webhook
	TokenFile string
	Proxy     bool
	// Assisted is No unless the pod asks for idpath's own webhook, and then says whether that is installed.
	Assisted sym.Tri
	// Stray is the webhook's label somewhere that it does not count, or nil.
	Stray       *StrayLabel
	PodIdentity PodIdentityFacts

	// plans holds what each Terraform client does, and versioned those for which that hangs on a version that is not known.
	plans     map[*kube.Program]azure.Plan
	versioned map[*kube.Program]bool
}

// A SignIn is a Kubernetes sign-in with Azure's facts of it.
type SignIn struct {
	*kube.SignIn
	*Delivery
}

// Of adds Azure's facts to a sign-in. They are empty if it has not been followed to Azure.
func Of(p *kube.SignIn) *SignIn {
	d, ok := p.Delivery.(*Delivery)
	if !ok {
		d = &Delivery{plans: map[*kube.Program]azure.Plan{}, versioned: map[*kube.Program]bool{}}
	}
	return &SignIn{p, d}
}

// onPod adapts a rule's check to a sign-in with Azure's facts.
func onPod(find func(*SignIn) *check.Fault) func(*check.Path) *check.Fault {
	return kube.Check(func(p *kube.SignIn) *check.Fault { return find(Of(p)) })
}

// podWays adapts a rule's repair likewise.
func podWays(propose func(*SignIn, *check.Fault) edit.Ways) func(*check.Path, *check.Fault) edit.Ways {
	return kube.Ways(func(p *kube.SignIn, f *check.Fault) edit.Ways { return propose(Of(p), f) })
}

// eachProgram makes a check that reports the first program with a fault.
func eachProgram(find func(*SignIn, *kube.Program) *check.Fault) func(*check.Path) *check.Fault {
	return kube.Check(kube.EachProgram(func(p *kube.SignIn, program *kube.Program) *check.Fault { return find(Of(p), program) }))
}

// planOf is what a Terraform client does. It is empty for any other program.
func (d *Delivery) planOf(program *kube.Program) azure.Plan { return d.plans[program] }

func follow(start *kube.SignIn) []*kube.SignIn {
	p := Of(start)
	start.Delivery = p.Delivery
	p.Injector = injector
	p.Mechanism = WorkloadIdentity
	webhook := p.findWebhook()
	p.Settings = webhook
	p.demandTenant()
	if p.Pod == nil {
		return kube.DecideAll(p.Split(nil), present)
	}
	p.assist(webhook)
	p.Selected = webhook.Selects(p.M.Table, p.Pod, p.ServiceAccount)
	p.Stray = p.strayLabel()

	programs := p.inject(webhook)
	// With the version unknown, a literal path shows which one its author has.
	if moved := webhook; p.Version.AtLeast(1, 6, 0) == sym.Maybe {
		moved.Version = azure.MovedPath
		if slices.ContainsFunc(programs, func(pr *kube.Program) bool { return pr.TokenFile.Text == moved.TokenFile() }) {
			programs = p.inject(moved)
			p.Settings = moved
		}
	}
	if p.usesPodIdentity(programs) {
		return []*kube.SignIn{start}
	}
	paths := p.Split(programs)
	for _, q := range paths {
		q.Needs = append(q.Needs, stateNeeds(q.Programs)...)
	}
	return kube.DecideAll(paths, present)
}

// demandTenant insists on the account's tenant where the controller has none to fall back on. An empty annotation hides the controller's.
// Source: newClientAssertionCredential in Azure/AppConfiguration-KubernetesProvider.
func (p *SignIn) demandTenant() {
	tenant, symptom := p.Annotation(inventory.AzureTenantID), ""
	switch {
	case p.Requested == program.ExternalSecrets && p.TenantFromPod && p.Webhook == sym.No:
		symptom = program.ErrStoreTenant
	case p.Demands == nil || p.Requested != program.AppConfigProvider:
		return
	case tenant.Set == sym.Yes:
		symptom = azure.ErrInvalidTenant
	case p.TenantFromPod && p.Webhook == sym.No:
		symptom = "annotation '" + inventory.AzureTenantID + "' of service account " + p.AccountRef() + " is required"
	default:
		return
	}
	p.Demands = maps.Clone(p.Demands)
	p.Demands[inventory.AzureTenantID] = symptom
}

func stateNeeds(programs []*kube.Program) (needs []check.Access) {
	for _, pr := range programs {
		if pr.Client != nil {
			needs = append(needs, program.StateNeeds(*pr.Client, pr.Env)...)
		}
	}
	return needs
}

// present makes the sign-in's token, and has Entra decide on it.
func present(p *kube.SignIn) {
	if p.Stopped {
		return
	}
	usual := inventory.Text(azure.Audience, nil)
	if p.Native() && p.Cluster.Environment != "" && p.Cluster.Environment != "public" {
		usual.Text += sym.Anything
	}
	p.Token = inventory.Token{Subject: p.Subject(), Audience: p.Audience(usual).Text}
	if p.Cluster != nil {
		p.Token.Issuer = p.Cluster.Issuer.Text
	}
	p.AudienceAt = p.ChosenAudience(func(audience string) bool { return strings.HasPrefix(audience, "api://AzureAD") })
	d := decide(p.Path)
	d.Bound = p.Pod != nil && strings.EqualFold(p.Pod.Annotations.String(azure.IdentityBinding), "true")
	p.Decision = d
}

// assist gives the pod what it asks idpath's own webhook for.
func (p *SignIn) assist(webhook azure.Webhook) {
	p.Assisted = sym.No
	if !azure.Asks(p.Pod) {
		return
	}
	p.Assisted = sym.Maybe
	if release, workload := p.Installed("idpath", "idpath"); release != nil || workload != nil && workload.Pod.Main().Name == "webhook" || p.OnLive() && p.World.Live.Assists {
		p.Assisted = sym.Yes
	}
	in := azure.Assistant{TenantID: webhook.TenantID, Audience: webhook.Audience, Secret: "idpath"}.Assist(p.Pod, p.ServiceAccount)
	// The token that the sidecar presents stands for each program's.
	p.Proxy = in.Sidecar != nil
	if p.Proxy {
		for name, add := range in.Containers {
			in.Containers[name] = inventory.Additions{Mount: in.Sidecar.Mount, Env: append(add.Env, in.Sidecar.Env[:3]...)}
		}
	}
	p.Pod = p.Pod.With(in.Injection)
}

// findWebhook says whether the cluster has a webhook, AKS's own or one that is installed, and how it is set.
func (p *SignIn) findWebhook() azure.Webhook {
	facts := p.Delivery
	facts.Webhook = sym.Maybe
	facts.Version = version.Range{Min: version.Of(1, 0, 0), Max: version.Any.Max}
	w := azure.Webhook{Audience: azure.Audience, TenantID: p.M.New(sym.Symbol{Key: "webhook tenant", Label: "the cluster's tenant", Shape: sym.GUID})}
	if p.Native() {
		facts.Webhook = p.Cluster.Webhook.On
		w.Kubernetes = p.Cluster.Version.Max
		if p.Cluster.Environment != "" && p.Cluster.Environment != "public" {
			w.Audience = azure.Audience + sym.Anything
		}
	}
	installed, audience := version.Any, ""
	release, workload := p.Installed("workload-identity-webhook", azure.WebhookImage)
	switch hook, read := p.LiveWebhook(); {
	case hook != nil:
		facts.Webhook = sym.Yes
		installed = hook.Version
		facts.VersionAt = hook.VersionAt
		audience = hook.Audience
	case read:
		facts.Webhook = sym.No
	case p.RunsInjected():
		facts.Webhook = sym.Yes
	case facts.Webhook == sym.Yes:
	case release != nil:
		facts.Webhook = release.Exists(p.Home())
		installed = release.Version
		facts.VersionAt = release.VersionAt
		if tag := release.Values.Value("image", "release"); tag.Text != "" {
			installed = version.Tag(tag.Text)
			facts.VersionAt = tag.Origin
		}
	case workload != nil:
		facts.Webhook = sym.Yes
		installed, facts.VersionAt, audience = azure.WebhookOf(workload.Pod.Runs(azure.WebhookImage))
	}
	w.Audience = cmp.Or(audience, w.Audience)
	if installed.Min == installed.Max && installed.Max.Minor() != version.Any.Max.Minor() {
		facts.Version = installed
	}
	w.Version = azure.LastFixedPath
	if facts.Version.Min == facts.Version.Max {
		w.Version = facts.Version.Max
	}
	return w
}

func (p *SignIn) inject(webhook azure.Webhook) []*kube.Program {
	account := p.ServiceAccount
	if account == nil {
		// The webhook adds the token and the tenant whatever the account holds, so a stand-in will do for one that is not in view.
		account = inventory.BuildAccount(p.Holder.Meta, p.Namespace, p.Account, "", inventory.Value{})
		if p.Presence != kube.Found {
			account.Annotations().Open = p.M.New(sym.Symbol{
				Key:   p.AccountRef(),
				Label: "annotations of " + p.M.Show(p.AccountRef()),
				Needs: "ServiceAccount " + p.M.Show(p.AccountRef()) + " in view",
			})
		}
	}
	in := webhook.Inject(p.M.Table, p.Pod, account)
	p.Injection = in.Injection
	p.Proxy = in.Proxy != nil || p.Proxy
	p.TokenFile = webhook.TokenFile()
	return p.programs()
}

const envTerraformTokenFile = "ARM_OIDC_TOKEN_FILE_PATH"

// setsTokenFile finds a script's own setting, and its value if that is a literal path.
var setsTokenFile = lazy.Compile(envTerraformTokenFile + `=["']?(?:(/[\w./-]+)(?:["';\s]|$))?`)

// terraformTokenFile is the file that any Terraform in a container is told to read. It is empty if the container's script computes one.
func terraformTokenFile(program *kube.Program) inventory.Var {
	file := program.Env.Get(envTerraformTokenFile)
	for _, arg := range program.Container.Args {
		if set := setsTokenFile.FindStringSubmatch(commands(arg.Text)); set != nil {
			file = inventory.Var{Name: envTerraformTokenFile, Value: inventory.Text(set[1], inventory.Inside(arg.Origin, inventory.Pos{Line: 1, Column: 1}, nil, set[1]))}
		}
	}
	if file.Set != sym.Yes || program.Env.Get("ARM_USE_OIDC").Bool(sym.Maybe) == sym.No {
		return inventory.Var{}
	}
	return file
}

// programs lists the containers, or for a Terraform run its clients.
func (p *SignIn) programs() []*kube.Program {
	programs := p.Containers(azure.EnvClientID, azure.EnvTokenFile)
	if len(p.Clients) == 0 {
		for _, program := range programs {
			// A program may be told of its own token in ways that are not seen here.
			if audience, ok := kube.ProjectedToken(p.Pod, program.Container, azure.Audience); ok && p.Selected != sym.Yes && program.TokenFile.Injected {
				program.Source = kube.OwnToken
				program.Audience = audience
			}
			if file := terraformTokenFile(program); file.Text != "" {
				program.TokenFile = file
				program.Source = kube.UnknownToken
				program.Audience = inventory.Value{}
				p.FindToken(program)
			}
		}
		return programs
	}
	var out []*kube.Program
	for i, c := range p.Clients {
		program := *programs[0]
		program.Name = c.Name()
		program.Client = &p.Clients[i]
		program.Source = kube.UnknownToken
		program.Audience = inventory.Value{}
		var chosen azure.Plan
		for j, release := range c.Releases {
			plan := azure.Release(release).Plan(p.M.Table, c.Args, program.Env)
			if j > 0 && (plan.Method != chosen.Method || plan.Obstacle != chosen.Obstacle) {
				p.versioned[&program] = true
			}
			if j == 0 || plan.Method == azure.Federated || chosen.Method != azure.Federated {
				chosen = plan
			}
		}
		plan := chosen
		p.plans[&program] = plan
		if plan.Method == azure.StorageKey {
			continue // no identity is involved
		}
		if plan.ClientID.Filled(p.M.Table) == sym.Yes {
			program.ID = plan.ClientID
		}
		if plan.Method == azure.Federated || plan.Obstacle == azure.TooOld || plan.Obstacle == azure.SettingMissing && plan.TokenFile.Text != "" {
			program.TokenFile = plan.TokenFile
		}
		p.FindToken(&program)
		if program.Source == kube.NoToken && plan.Lenient {
			program.TokenFile = program.Env.Get(azure.EnvTokenFile)
			p.FindToken(&program)
		}
		out = append(out, &program)
	}
	return out
}
