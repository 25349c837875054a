// Package lazy compiles a package-level regular expression when it is first used.
// There are some four hundred, and compiling them all took a sixth of the time of a small check, and of each renderer's start.
package lazy

import (
	"errors"
	"regexp"
	"sync"
)

// A Regexp has the methods of regexp.Regexp that idpath uses.
type Regexp struct {
	text string
	// Get returns the compiled expression.
	Get func() *regexp.Regexp
}

var declared []*Regexp

// Compile is regexp.MustCompile for package-level variables. Do not call it in a function.
func Compile(text string) *Regexp {
	r := &Regexp{text: text, Get: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })}
	declared = append(declared, r)
	return r
}

// Check compiles all that have been declared, so that a test finds one that is malformed.
func Check() (err error) {
	for _, r := range declared {
		_, malformed := regexp.Compile(r.text)
		err = errors.Join(err, malformed)
	}
	return err
}

func (r *Regexp) String() string { return r.text }

func (r *Regexp) Match(b []byte) bool { return r.Get().Match(b) }

func (r *Regexp) MatchString(s string) bool { return r.Get().MatchString(s) }

func (r *Regexp) Find(b []byte) []byte { return r.Get().Find(b) }

func (r *Regexp) FindSubmatch(b []byte) [][]byte { return r.Get().FindSubmatch(b) }

func (r *Regexp) FindString(s string) string { return r.Get().FindString(s) }

func (r *Regexp) FindStringIndex(s string) []int { return r.Get().FindStringIndex(s) }

func (r *Regexp) FindStringSubmatch(s string) []string { return r.Get().FindStringSubmatch(s) }

func (r *Regexp) FindStringSubmatchIndex(s string) []int { return r.Get().FindStringSubmatchIndex(s) }

func (r *Regexp) FindAllSubmatch(b []byte, n int) [][][]byte { return r.Get().FindAllSubmatch(b, n) }

func (r *Regexp) FindAllSubmatchIndex(b []byte, n int) [][]int {
	return r.Get().FindAllSubmatchIndex(b, n)
}

func (r *Regexp) FindAllString(s string, n int) []string { return r.Get().FindAllString(s, n) }

func (r *Regexp) FindAllStringIndex(s string, n int) [][]int { return r.Get().FindAllStringIndex(s, n) }

func (r *Regexp) FindAllStringSubmatch(s string, n int) [][]string {
	return r.Get().FindAllStringSubmatch(s, n)
}

func (r *Regexp) FindAllStringSubmatchIndex(s string, n int) [][]int {
	return r.Get().FindAllStringSubmatchIndex(s, n)
}

func (r *Regexp) ReplaceAll(b, with []byte) []byte { return r.Get().ReplaceAll(b, with) }

func (r *Regexp) ReplaceAllString(s, with string) string { return r.Get().ReplaceAllString(s, with) }

func (r *Regexp) ReplaceAllLiteralString(s, with string) string {
	return r.Get().ReplaceAllLiteralString(s, with)
}

func (r *Regexp) ReplaceAllStringFunc(s string, f func(string) string) string {
	return r.Get().ReplaceAllStringFunc(s, f)
}

func (r *Regexp) Split(s string, n int) []string { return r.Get().Split(s, n) }

func (r *Regexp) SubexpNames() []string { return r.Get().SubexpNames() }
