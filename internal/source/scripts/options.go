package scripts

import (
	"slices"
	"strings"
)

// options are the words of a command, sorted.
type options struct {
	operands []value
	flags    []flag
}

// A flag has no dashes in its name. One that takes no value has the text "true".
type flag struct {
	name string
	value
}

// options sorts the words after the program. takes says whether a flag is followed by its value.
func (c *command) options(takes func(name string) bool) (o options) {
	for i := 1; i < len(c.words); i++ {
		w := c.words[i]
		if !strings.HasPrefix(w.text, "-") || w.text == "-" {
			o.operands = append(o.operands, w)
			continue
		}
		name, text, joined := strings.Cut(strings.TrimLeft(w.text, "-"), "=")
		isFollowed := i+1 < len(c.words) && (!strings.HasPrefix(c.words[i+1].text, "-") || c.words[i+1].text == "-")
		switch {
		case joined:
			w.text = text
		case takes(name) && isFollowed:
			i++
			w = c.words[i]
		default:
			w.text = "true"
		}
		o.flags = append(o.flags, flag{name, w})
	}
	return o
}

// among is for a program whose flags that take a value are listed, and except for one whose other flags are.
func among(names string) func(string) bool {
	list := strings.Fields(names)
	return func(name string) bool { return slices.Contains(list, name) }
}

func except(names string) func(string) bool {
	isListed := among(names)
	return func(name string) bool { return !isListed(name) }
}

func (o options) all(names ...string) (values []value) {
	for _, f := range o.flags {
		if slices.Contains(names, f.name) {
			values = append(values, f.value)
		}
	}
	return values
}

// get returns the last value of a flag that has any of these names.
func (o options) get(names ...string) value {
	values := o.all(names...)
	if len(values) == 0 {
		return value{}
	}
	return values[len(values)-1]
}

func (o options) has(names ...string) bool {
	text := o.get(names...).text
	return text != "" && text != "false"
}

func (o options) operand(i int) value {
	if i >= len(o.operands) {
		return value{}
	}
	return o.operands[i]
}

// is reports whether the operands start with any of these runs of words.
func (o options) is(verbs ...string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool {
		words := strings.Fields(verb)
		return len(o.operands) >= len(words) && slices.Equal(texts(o.operands[:len(words)]), words)
	})
}

// isOpen reports whether a command may have flags in an unknown word, beyond the operands that it takes.
func (r *run) isOpen(o options, operands int) bool {
	return len(o.operands) > operands && slices.ContainsFunc(o.operands[operands:], func(v value) bool { return r.isOpaque(v.text) })
}
