package check

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"
	"github.com/idpath/idpath/internal/model/sym"
)

// Near reports whether two names are a slip of the keyboard apart.
func Near(a, b string) bool {
	allowed := 1
	if min(len(a), len(b)) > 12 {
		allowed = 2
	}
	// Names that differ in a digit are siblings, such as worker-1 and worker-2.
	noDigits := func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}
	if a == b || min(len(a), len(b)) < 5 || strings.Map(noDigits, a) == strings.Map(noDigits, b) {
		return false
	}
	if Letters(a) == Letters(b) || stutters(a, b) || stutters(b, a) || swaps(a, b) {
		return true
	}
	return len(a)-len(b) <= allowed && len(b)-len(a) <= allowed && levenshtein.Distance(a, b, nil) <= allowed
}

// swaps reports whether two neighbouring letters have changed places, which Levenshtein's distance counts as two slips.
func swaps(a, b string) bool {
	i, back := sym.Shared(a, b)
	return len(a) == len(b) && i+2+back == len(a) && a[i] == b[i+1] && a[i+1] == b[i]
}

// stutters reports whether long is short with some of its letters typed twice in a row.
func stutters(long, short string) bool {
	extra := len(long) - len(short)
	for end := extra; extra > 0 && end <= len(short); end++ {
		if long == short[:end]+short[end-extra:] {
			return true
		}
	}
	return false
}

// Letters keeps only the letters and digits of a name, in lower case.
func Letters(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

// Related reports whether one name is the other, or the other with words added.
func Related(a, b string) bool {
	return a != "" && b != "" && (strings.Contains("-"+a+"-", "-"+b+"-") || strings.Contains("-"+b+"-", "-"+a+"-"))
}

// Resembles reports whether one name is nearly the other, or the other with a prefix or suffix.
func Resembles(a, b string) bool { return a != b && (Related(a, b) || Near(a, b)) }

// WordApart reports whether one name is the other with one word put in anywhere.
func WordApart(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	words := strings.Split(a, "-")
	for i := range words {
		if strings.Join(slices.Delete(slices.Clone(words), i, i+1), "-") == b {
			return true
		}
	}
	return false
}

// ShortName is the role name in an ARN, or the account id in an e-mail.
func ShortName(id string) string {
	id, _, _ = strings.Cut(id[strings.LastIndex(id, "/")+1:], "@")
	return id
}

// LastPart is what follows the last slash of an id.
func LastPart(id string) string { return id[strings.LastIndex(id, "/")+1:] }
