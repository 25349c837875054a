package report

import (
	"fmt"
	"strings"
	"unicode"
)

// A colour is an SGR parameter.
type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	dim    colour = "2"
	bold   colour = "1"
)

// Plain makes a user's text safe for a terminal, by spelling out control and direction characters.
func Plain(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteByte(' ')
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029':
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// A page collects output. Everything that it is given is escaped, but for styled text.
type page struct {
	strings.Builder
	colour bool
}

// styled is text that is already escaped, and may hold colour codes.
type styled string

func (p *page) paint(c colour, s string) styled {
	if !p.colour {
		return styled(Plain(s))
	}
	return styled("\x1b[" + string(c) + "m" + Plain(s) + "\x1b[0m")
}

func (p *page) line(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = Plain(s)
		}
	}
	p.WriteString(fmt.Sprintf(format, args...) + "\n")
}

// gap starts a new paragraph.
func (p *page) gap() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteByte('\n')
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
