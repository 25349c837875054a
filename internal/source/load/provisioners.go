package load

import (
	"context"

	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/scripts"
)

// followCommands adds to each root's result what its provisioners make and deploy.
func (l *loader) followCommands(ctx context.Context, env *source.Env) {
	for _, j := range l.jobs {
		if len(j.result.Commands) == 0 {
			continue
		}
		more := l.guarded(ctx, &job{name: j.name, unit: j.unit, read: func(context.Context) *source.Result {
			return scripts.FollowCommands(env, j.unit, j.result.Commands)
		}})
		l.admit(&more.Requests)
		l.rewrites = append(l.rewrites, more.Rewrites...)
		j.result.Add(&more.Inventory)
		j.result.Ask(more.Requests)
		j.result.Settle = more.Settle
		clear(l.bearing)
	}
}
