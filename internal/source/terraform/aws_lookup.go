package terraform

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// data.aws_iam_role takes a name, and gives the role's real ARN, path included. Source: GetRole in the IAM API.

// A declaredRole is an IAM role of a root in view, or one that is looked up.
type declaredRole struct{ account, name, path string }

const usualPath = "/"

// A roleBook gathers the roles of all roots. Until those are all read, each lookup is answered with the usual path, which is nearly always right.
type roleBook struct {
	sync.Mutex
	closed   bool
	declared []declaredRole
	guessed  map[*inventory.Unit][]declaredRole
}

// schema adds what needs the other roots to the common schema.
func (r *reader) schema() eval.Schema {
	all := maps.Clone(schema)
	all["data.aws_iam_role"] = orTwin(attributes{
		"id": argument("name"),
		"arn": storedARNOr(func(b *eval.Block) any {
			return arn(b, "iam", "", "role"+r.rolePath(b)+b.Attr("name"))
		}),
	})
	return all
}

// rolePath is the path of the role that a data source looks up, going by those in view. It is unknown if they differ.
func (r *reader) rolePath(b *eval.Block) string {
	wanted := declaredRole{account: awsAccount(b), name: b.Attr("name")}
	if r.roles.guesses(r.unit, wanted) {
		return usualPath
	}
	if path, agreed := r.pathOf(wanted); agreed {
		return path
	}
	return b.ID("path", nil) + "/"
}

func (book *roleBook) guesses(unit *inventory.Unit, wanted declaredRole) bool {
	book.Lock()
	defer book.Unlock()
	if book.closed {
		return false
	}
	if book.guessed == nil {
		book.guessed = map[*inventory.Unit][]declaredRole{}
	}
	book.guessed[unit] = append(book.guessed[unit], wanted)
	return true
}

func (book *roleBook) add(roles []declaredRole) {
	book.Lock()
	defer book.Unlock()
	if !book.closed {
		book.declared = append(book.declared, roles...)
	}
}

func (l *Loader) pathOf(wanted declaredRole) (path string, agreed bool) {
	for _, role := range l.roles.declared {
		switch {
		case l.Symbols.Equal(role.name, wanted.name) != sym.Yes, l.Symbols.Equal(role.account, wanted.account) == sym.No:
		case path != "" && path != role.path:
			return "", false
		default:
			path = role.path
		}
	}
	return cmp.Or(path, usualPath), true
}

// SettleRoles is called once all Peers have been read. It returns the units that must be read again, since a role that they look up has another path.
func (l *Loader) SettleRoles() (stale map[*inventory.Unit]bool) {
	l.roles.closed = true
	stale = map[*inventory.Unit]bool{}
	for unit, lookups := range l.roles.guessed {
		stale[unit] = slices.ContainsFunc(lookups, func(wanted declaredRole) bool {
			path, _ := l.pathOf(wanted)
			return path != usualPath
		})
	}
	return stale
}

func (r *reader) declaredRoles() (roles []declaredRole) {
	r.root.Top().Walk(func(s *eval.Scope) {
		for _, d := range s.Declarations() {
			if d.Type != "aws_iam_role" {
				continue
			}
			for _, b := range d.Instances() {
				roles = append(roles, declaredRole{account: awsAccount(b), name: b.Attr("name"), path: b.Attr("path")})
			}
		}
	})
	return roles
}
