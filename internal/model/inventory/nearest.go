package inventory

import "slices"

// Closeness is larger the more likely two units are to belong to one environment: u itself, then those with the same deployer,
// the same environment, the same stage and place, and then those that share the most leading folders. It is negative for those that are apart.
func (u *Unit) Closeness(other *Unit) int {
	const sameWord, sameStage, sameEnvironment, sameDeployer = 10, 100, 200, 1000
	switch {
	case u == nil || other == nil:
		return 0
	case u == other:
		return 2 * sameDeployer
	case u.Apart(other):
		return -1
	case u.Top() == other.Top():
		return sameDeployer
	}
	n := 0
	if u.Stages()&other.Stages() != 0 {
		n = sameStage + min(sameWord*u.Likeness(other), sameStage-sameWord)
	}
	if u.IsNamedFor(other) || other.IsNamedFor(u) {
		n += sameEnvironment
	}
	return n + sharedFolders(u.folders, other.folders)
}

// sharedFolders counts the leading folders that two paths have in common.
func sharedFolders(a, b []string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] && a[n] != "." {
		n++
	}
	return n
}

// Nearest keeps the items whose units are closest to u, and none of another environment.
func Nearest[T any](u *Unit, items []T, meta func(T) *Meta) []T {
	if u == nil {
		return append([]T(nil), items...)
	}
	var out []T
	for _, item := range items {
		if meta(item).Unit == u {
			out = append(out, item)
		}
	}
	// None can be closer than its own, and those are much quicker to tell.
	if len(out) > 0 {
		return out
	}
	best := 0
	for _, item := range items {
		switch near := u.Closeness(meta(item).Unit); {
		case near > best:
			out = append(out[:0], item)
			best = near
		case near == best:
			out = append(out, item)
		}
	}
	return out
}

// NearestThat is Nearest among the items that pass a costly test. It tests the others only if none of the nearest passes.
func NearestThat[T any](u *Unit, items []T, meta func(T) *Meta, passes func(T) bool) []T {
	fails := func(item T) bool { return !passes(item) }
	if near := slices.DeleteFunc(Nearest(u, items, meta), fails); len(near) > 0 {
		return near
	}
	return Nearest(u, slices.DeleteFunc(slices.Clone(items), fails), meta)
}
