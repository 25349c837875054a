package sym

import (
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
)

// A subject, an audience or an issuer may be any text, so no list says which of them are safe.
// This file knows the parts that none of them has: what signs in to a URL, and what a random generator makes.

var (
	urlUser  = lazy.Compile(`(://)[^/\s]*:[^\s]*@|((?i:https?)://)[^/\s]+@`)
	urlQuery = lazy.Compile(`(://[^\s?#]+[?#])([^\s"']*[^\s"',.;:)])`)
	// gitQuery is the query of a module's or a kustomization's source.
	gitQuery = lazy.Compile(`^((ref|version|depth|timeout)=[\w./-]+&?)+$`)

	wordChars = charsOf(digits + lower + upper + "+/=_~.-")
)

// WithoutCredentials hides the user and the query of each URL in s, and each word that looks generated.
func WithoutCredentials(s string) string {
	if strings.Contains(s, "://") {
		s = urlUser.ReplaceAllString(s, "${1}${2}"+Hidden+"@")
		s = urlQuery.ReplaceAllStringFunc(s, func(url string) string {
			parts := urlQuery.FindStringSubmatch(url)
			if gitQuery.MatchString(parts[2]) {
				return url
			}
			return parts[1] + Hidden
		})
	}
	var spans []Span
	for start := 0; start < len(s); {
		end := start
		for end < len(s) && wordChars[s[end]] {
			end++
		}
		if generated(s[start:end]) {
			spans = append(spans, Span{start, end, Hidden})
		}
		start = end + 1
	}
	return Cover(s, spans)
}

// generated reports whether a word looks like a key or a token. Clouds put random ids in names too,
// but as hexadecimal or short parts of them.
func generated(word string) bool {
	const shortest, shortestHex = 16, 32
	if len(word) < shortest {
		return false
	}
	// Entra's client secrets hold a tilde. In a JSON pointer, ~1 stands for a slash.
	if strings.Contains(word, "~") && !strings.Contains(word, "/") {
		return true
	}
	if len(word) >= shortestHex && strings.Trim(word, digits+"abcdef") == "" {
		return true
	}
	// Names have no plus sign or padding, and base64 has its slashes anywhere.
	if strings.Contains(word, "+") || strings.HasSuffix(word, "=") || !strings.ContainsAny(word, "._-") {
		word = strings.ReplaceAll(strings.ReplaceAll(word, "+", ""), "/", "")
	}
	for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return !ID.chars[byte(r)] }) {
		if len(part) >= shortest && Jumbled(part) {
			return true
		}
	}
	return false
}

// Jumbled reports whether letters and digits change case too often to be words.
func Jumbled(s string) bool {
	if !strings.ContainsAny(s, lower) || !strings.ContainsAny(s, upper) {
		return false
	}
	// Words in camel case have nearly all their lower-case letters in runs of three or more.
	inWords, run := 0, 0
	for i := 0; i <= len(s); i++ {
		if i < len(s) && 'a' <= s[i] && s[i] <= 'z' {
			run++
			continue
		}
		if run >= 3 {
			inWords += run + 1
		}
		run = 0
	}
	changes := 0
	for i := 1; i < len(s); i++ {
		if class(s[i]) != class(s[i-1]) {
			changes++
		}
	}
	return 2*inWords < len(s) && 3*changes >= len(s)
}

func class(c byte) byte {
	switch {
	case 'a' <= c && c <= 'z':
		return 'a'
	case 'A' <= c && c <= 'Z':
		return 'A'
	}
	return '0'
}
