// Package shell writes commands that are safe to paste into a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

var plain = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Quote makes text one word.
func Quote(word string) string {
	if plain.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Command joins fixed words with arguments, each of which is quoted.
func Command(fixed string, args ...string) string {
	for _, arg := range args {
		fixed += " " + Quote(arg)
	}
	return fixed
}
