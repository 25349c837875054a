package report

import (
	"regexp"
)

var (
	// secretValue matches a literal after a secret's name, on its line or under value on the next.
	secretValue = regexp.MustCompile(`(?im)^(.*(?:password|passwd|secret_?(?:access_?)?key|client_?secret|access_?key(?:_id)?|(?:sas|access|session|auth)_?token|api_?key)["']?\s*` +
		`(?:[:=]|[,\n]\W*value["']?\s*[:=]) *["']?)[^\s"'${][^\s"']{5,}`)
	reference = regexp.MustCompile(`^(var|local|data|module|[a-z]+_\w+)\.`)
)

// Patch makes a diff safe to show. It still applies, unless a line near a change holds a secret or a control character.
func Patch(diff string, redact func(string) string) string {
	diff = secretValue.ReplaceAllStringFunc(redact(diff), func(whole string) string {
		lead := secretValue.FindStringSubmatch(whole)[1]
		if reference.MatchString(whole[len(lead):]) {
			return whole
		}
		return lead + "<hidden>"
	})
	return unusual.ReplaceAllStringFunc(diff, func(text string) string {
		if text == "\r\n" {
			return text
		}
		return Plain(text)
	})
}

var unusual = regexp.MustCompile(`\r\n|[^\t\n -~]`)
