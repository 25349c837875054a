package kube

import (
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// TokenSource says where the file that a program reads its token from comes from.
type TokenSource uint8

// The sources.
const (
	UnknownToken TokenSource = iota
	NoToken
	InjectedToken
	OwnToken
)

// A Program is a container, or one client of a Terraform run, with its environment after injection.
type Program struct {
	Name      string
	Container *inventory.Container
	Env       *inventory.Env
	// Skipped is set when the webhook leaves the container alone.
	Skipped bool

	// ID is the client id or role that it asks for.
	ID        inventory.Var
	TokenFile inventory.Var
	Source    TokenSource
	Audience  inventory.Value

	// Client is set for a part of a Terraform run.
	Client *Client
}

// UsesOwnToken reports whether every program reads a token that the pod projects itself, and so needs no webhook.
func (p *SignIn) UsesOwnToken() bool {
	for _, program := range p.Programs {
		if program.Source != OwnToken {
			return false
		}
	}
	return len(p.Programs) > 0
}

// NeedsWebhook reports whether a pod is in view that has no token of its own.
func (p *SignIn) NeedsWebhook() bool { return p.Pod != nil && !p.UsesOwnToken() }

// apiAudience stands for the API server's own audiences, which a token gets when none is asked for.
const apiAudience = "https://" + sym.Anything

// FindToken says what is at the path that a program reads its token from.
func (p *SignIn) FindToken(program *Program) {
	c, file := program.Container, program.TokenFile
	if p.Pod.Windows() {
		file.Text = strings.ReplaceAll(strings.TrimPrefix(file.Text, "C:"), `\`, "/")
	}
	if file.Text == "" || !p.M.Known(file.Text) {
		return
	}
	if path.Clean(file.Text) == "/var/run/secrets/kubernetes.io/serviceaccount/token" {
		program.Source = OwnToken
		program.Audience = inventory.Text(apiAudience, file.Origin)
		return
	}
	mounts, volumes := c.Mounts, p.Pod.Volumes
	if m := p.Injection.Containers[c.Name].Mount; m != nil {
		mounts = append(slices.Clip(mounts), *m)
	}
	if p.Injection.Volume != nil {
		volumes = append([]inventory.Volume{*p.Injection.Volume}, volumes...)
	}
	program.Source = NoToken
	if c.OpenMounts+p.Pod.OpenVolumes != "" || p.Holder.Modelled || slices.ContainsFunc(mounts, func(m inventory.Mount) bool { return !p.M.Known(m.Path) }) {
		program.Source = UnknownToken
	}
	for _, m := range mounts {
		inside, under := m.Holds(file.Text)
		i := slices.IndexFunc(volumes, func(v inventory.Volume) bool { return v.Name == m.Name })
		if !under || i < 0 {
			continue
		}
		if len(volumes[i].Tokens) == 0 {
			program.Source = UnknownToken // something else may write a token there
		}
		for _, token := range volumes[i].Tokens {
			if path.Clean(token.Path) == inside {
				program.Source = OwnToken
				program.Audience = token.Audience.Or(apiAudience)
				if i == 0 && p.Injection.Volume != nil {
					program.Source = InjectedToken
				}
				return
			}
		}
	}
}

// ProjectedToken returns a token with one of these audiences that a container mounts.
func ProjectedToken(pod *inventory.Pod, c *inventory.Container, audiencePrefix string) (inventory.Value, bool) {
	for _, v := range pod.Volumes {
		for _, token := range v.Tokens {
			if strings.HasPrefix(token.Audience.Text, audiencePrefix) && (c == nil || c.HasMount(v.Name)) {
				return token.Audience, true
			}
		}
	}
	return inventory.Value{}, false
}

// Containers makes a program of each container, reading its id and token file from these variables.
func (p *SignIn) Containers(idVariable, fileVariable string) []*Program {
	var out []*Program
	for i := range p.Pod.Containers {
		c := &p.Pod.Containers[i]
		added, injected := p.Injection.Containers[c.Name]
		program := &Program{Name: "container " + c.Name, Container: c, Env: p.Environment(c, added.Env), Skipped: !injected}
		if c.Name == "" || !p.M.Known(c.Name) || p.Holder.Modelled {
			program.Name = "the container"
		}
		program.ID = program.Env.Get(idVariable)
		program.TokenFile = program.Env.Get(fileVariable)
		p.FindToken(program)
		out = append(out, program)
	}
	return out
}

// Split makes one path for each identity that the programs ask for.
func (p *SignIn) Split(programs []*Program) []*SignIn {
	annotation := p.IdentityKey()
	fallback := inventory.Var{Name: annotation, Value: p.Annotation(annotation), Injected: true}
	if p.Named.Text != "" {
		fallback = inventory.Var{Name: "the id in " + p.objectName(), Value: p.Named}
	}
	// Leave out the containers that get no token, unless no container gets one.
	if active := check.Filter(programs, func(pr *Program) bool { return !pr.Skipped || pr.Source == OwnToken || pr.TokenFile.Set == sym.Yes }); len(active) > 0 {
		programs = active
	}
	var out []*SignIn
	var idle []*Program
	for _, program := range programs {
		ref := program.ID
		if ref.Injected || p.Named.Text != "" || ref.Set != sym.Yes || ref.Text == "" {
			ref = fallback
		}
		i := slices.IndexFunc(out, func(q *SignIn) bool { return q.Asked.Text == ref.Text })
		switch {
		case ref.Text == "":
			idle = append(idle, program)
		case i >= 0:
			out[i].Programs = append(out[i].Programs, program)
		default:
			q := p.on(p.Platform, p.Cluster)
			q.Asked = ref
			q.Programs = []*Program{program}
			out = append(out, q)
		}
	}
	if len(out) == 0 {
		p.Asked = fallback
		p.Programs = idle
		return []*SignIn{p}
	}
	for _, q := range out {
		if fallback.Text != "" && q.Asked.Text != fallback.Text {
			given := p.on(p.Platform, p.Cluster)
			given.Asked = fallback
			given.Programs = q.Programs
			q.Default = given.Path
		}
	}
	return out
}

func (p *SignIn) objectName() string {
	if p.Object != nil {
		return p.Object.String()
	}
	return p.OwnerName()
}

// OwnerName is how a message calls what names the account.
func (p *SignIn) OwnerName() string {
	if p.Object == nil {
		return "ServiceAccount " + strings.TrimPrefix(p.AccountRef(), "/")
	}
	return p.Owner().String()
}

// Audience is that of the token which the programs present, or the usual one.
func (p *SignIn) Audience(usual inventory.Value) inventory.Value {
	for _, program := range p.Programs {
		if program.Audience.Text != "" {
			return program.Audience
		}
	}
	return usual
}

// ChosenAudience is where the user chose the audience of a program's token, or nil if all are usual ones.
func (p *SignIn) ChosenAudience(usual func(audience string) bool) inventory.Origin {
	for _, program := range p.Programs {
		if program.Audience.Origin != nil && !usual(program.Audience.Text) {
			return program.Audience.Origin
		}
	}
	return nil
}

// DecideAll runs decide on each path, and on what each would be without its override.
func DecideAll(paths []*SignIn, decide func(*SignIn)) []*SignIn {
	for _, p := range paths {
		decide(p)
		if p.Default != nil {
			decide(Of(p.Default))
		}
	}
	return paths
}
