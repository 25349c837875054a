package worker

import "sync"

// A Memo keeps what jobs have given, so that none is done twice for the environments of a check or the two sides of a change.
// It lives in memory only, since rendered files hold secrets. It is safe for concurrent use, and a nil Memo keeps nothing.
type Memo struct{ kept sync.Map }

// Recall returns what was kept under a key. Each task has keys of a type of its own.
func Recall[T any](m *Memo, key any) (value T, found bool) {
	if m != nil {
		kept, _ := m.kept.Load(key)
		value, found = kept.(T)
	}
	return value, found
}

// Keep stores a value, which must not be changed afterwards.
func (m *Memo) Keep(key, value any) {
	if m != nil {
		m.kept.Store(key, value)
	}
}

type lockKey struct{ of any }

// Hold waits until no one else works on a key. The two sides of a change are read at once, and mostly come to the same jobs together.
func (m *Memo) Hold(key any) (release func()) {
	if m == nil {
		return func() {}
	}
	kept, _ := m.kept.LoadOrStore(lockKey{key}, &sync.Mutex{})
	lock := kept.(*sync.Mutex)
	lock.Lock()
	return lock.Unlock
}
