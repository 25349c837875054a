package change

import (
	"slices"

	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/engine"
)

// Offers reports whether a check has an error for which an edit is proposed: a safe one, or failing that an unsafe one.
// Nothing is read again, so the edit may yet be withheld.
func Offers(result *engine.Result) (safe, unsafe bool) {
	reported := countErrors(result.Report)
	if len(reported) == 0 {
		return false, false
	}
	(&checked{Result: result}).eachFault(func(t target) {
		remedy := t.fault.Rule.Repair
		if remedy == nil || safe || unsafe && remedy.Unsafe || !t.fault.IsError() || reported[t.key] == 0 {
			return
		}
		if slices.ContainsFunc(remedy.Ways(t.path, &t.fault), hasPlace) {
			safe = !remedy.Unsafe
			unsafe = remedy.Unsafe
		}
	})
	return safe, unsafe
}

func hasPlace(edits []edit.Edit) bool {
	return len(edits) > 0 && !slices.ContainsFunc(edits, func(e edit.Edit) bool { return e.At.File == "" })
}
