package scripts

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/manifest"
)

// filter follows the programs that work on text and files.
func (r *run) filter(name string, c *command) (printed value, understood bool) {
	words := texts(c.words[1:])
	switch name {
	case "cat":
		return r.inputOf(c, c.options(among("")).operands), true
	case "tee":
		o := c.options(among(""))
		for _, path := range o.operands {
			r.write(path.text, c.input, o.has("a"))
		}
		return c.input, true
	case "cp", "mv":
		return value{}, r.copyFile(c.options(among("")).operands)
	case "mktemp":
		return value{text: r.temporary() + "\n"}, true
	case "dirname", "basename", "realpath", "readlink":
		return r.pathPart(name, c.options(among("")).operands)
	case "git":
		return value{text: r.top(r.entry.path) + "\n"}, slices.Contains(words, "--show-toplevel")
	case "envsubst":
		return r.envsubst(c), true
	case "sed", "gsed":
		return r.sed(c)
	case "cut":
		return r.cut(c)
	case "tr":
		return r.tr(c.input, words)
	case "xargs":
		// With no command it prints its words, without their quotes.
		line := strings.Trim(c.input.text, "\" \n")
		return c.input.with(line + "\n"), (len(words) == 0 || slices.Equal(words, []string{"echo"})) && !strings.ContainsAny(line, "\"' \n\\")
	case "jq":
		printed, understood = r.query(c)
		if !slices.ContainsFunc(words, rawFlag.MatchString) {
			printed = r.inQuotes(printed)
		}
		return printed, understood
	case "yq", "perl":
		return r.query(c)
	}
	return value{}, false
}

func (r *run) inputOf(c *command, names []value) (all value) {
	if len(names) == 0 {
		return c.input
	}
	for _, name := range names {
		if name.text == "-" {
			all = r.concat(all, c.input)
		} else {
			r.offerFiles(name.text, nil)
			all = r.concat(all, r.read(name))
		}
	}
	return all
}

func (r *run) copyFile(names []value) bool {
	if len(names) != 2 || r.FS.IsDir(r.find(names[0].text)) {
		return false
	}
	target := names[1].text
	if strings.HasSuffix(target, "/") || r.FS.IsDir(r.find(target)) {
		target = filepath.Join(target, filepath.Base(names[0].text))
	}
	r.write(target, r.read(names[0]), false)
	return true
}

func (r *run) pathPart(program string, names []value) (value, bool) {
	if len(names) == 0 {
		return value{}, false
	}
	path := r.usual(names[0].text)
	switch {
	case r.Symbols.HasToken(path):
		return value{}, false
	case program == "dirname":
		path = filepath.Dir(filepath.Clean(path))
	case program == "basename" && len(names) > 1:
		path = strings.TrimSuffix(filepath.Base(path), names[1].text)
	case program == "basename":
		path = filepath.Base(path)
	default:
		path = r.find(path)
	}
	return value{text: path + "\n"}, !strings.HasPrefix(path, lost)
}

var reference = lazy.Compile(`\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}`)

// envsubst fills in $NAME and ${NAME}: all of them, or those in its argument. Source: "envsubst Invocation" in the gettext manual.
// A variable that is set and not exported comes out empty, unless whoever runs the script has exported it.
func (r *run) envsubst(c *command) value {
	only := c.options(among("")).operand(0).text
	var listed []string
	for _, m := range reference.FindAllStringSubmatch(only, -1) {
		listed = append(listed, m[1]+m[2])
	}
	room := maxText
	text := reference.ReplaceAllStringFunc(c.input.text, func(use string) string {
		name := strings.Trim(use, "${}")
		r.spend(1)
		v, isSet := r.vars[name]
		switch {
		case only != "" && !slices.Contains(listed, name):
			return use
		case isSet && !v.exported:
			token := r.Symbols.New(sym.Symbol{Key: "script unexported " + c.at.String() + name, Label: "$" + name, Text: true, Needs: "an export of " + name + " before envsubst"})
			// Nobody exports beforehand what the script looks up itself.
			r.unexported[token] = inventory.Unfilled{Text: "$" + name, By: c.at, Unexported: true, Sure: r.lookedUp[v.text()] || r.entry.language == workflow}
			return token
		}
		filled := r.lookUp(name).text
		room -= len(filled)
		if room < 0 {
			return sym.Anything
		}
		return filled
	})
	return c.input.with(text)
}

func (r *run) cut(c *command) (value, bool) {
	var delimiter, fields string
	words := texts(c.words[1:])
	for i, w := range words {
		if (w == "-d" || w == "-f") && i+1 < len(words) {
			w += words[i+1]
		}
		if rest, ok := strings.CutPrefix(w, "-d"); ok {
			delimiter = rest
		} else if rest, ok := strings.CutPrefix(w, "-f"); ok {
			fields = rest
		}
	}
	line := strings.TrimSuffix(c.input.text, "\n")
	if delimiter == "/" && fields == "3-" && (strings.HasPrefix(line, scheme) || r.isOpaque(line)) {
		return c.input.with(r.Symbols.WithoutScheme(line) + "\n"), true
	}
	from, to, isRange := strings.Cut(fields, "-")
	first, err := strconv.Atoi(from)
	parts := strings.Split(line, delimiter)
	last := first
	if isRange && to == "" {
		last = len(parts)
	} else if isRange && err == nil {
		last, err = strconv.Atoi(to)
	}
	inRange := 1 <= first && first <= last && last <= len(parts)
	if err != nil || len(delimiter) != 1 || !inRange || strings.Contains(line, "\n") || !r.cannotHold(line, delimiter) {
		return value{}, false
	}
	return c.input.with(strings.Join(parts[first-1:last], delimiter) + "\n"), true
}

// tr follows the removal of quotes and line ends, which an id does not have.
func (r *run) tr(input value, words []string) (value, bool) {
	if len(words) != 2 || words[0] != "-d" || strings.Trim(strings.NewReplacer(`\r`, "", `\n`, "", "[:space:]", "").Replace(words[1]), "\"' \r\n") != "" {
		return value{}, false
	}
	line := strings.TrimSpace(input.text)
	if strings.Contains(words[1], `"`) {
		line = strings.ReplaceAll(line, `"`, "")
	} else if unquoted := strings.Trim(line, `"`); !strings.ContainsAny(unquoted, "\"' \n") {
		return input.with(line), true
	}
	return input.with(line), !strings.ContainsAny(line, "\"' \n")
}

var (
	simplePath = lazy.Compile(`^(\.?[\w-]+|\.?\[(\d+|"[^"]*")?\]|\."[^"]*")*$`)
	pathStep   = lazy.Compile(`"[^"]*"|[\w-]+`)
)

// pick follows a path of jq, JMESPath or gcloud's value(), if it is only a row of keys.
func (r *run) pick(data *inventory.Node, path string) (value, bool) {
	path = strings.TrimSuffix(strings.TrimSpace(path), " // empty")
	if data == nil || path != "." && !simplePath.MatchString(path) {
		return value{}, false
	}
	for _, step := range pathStep.FindAllString(path, -1) {
		if i, err := strconv.Atoi(step); err == nil && data.Kind == inventory.List && i >= 0 && i < len(data.Items) {
			data = data.Items[i]
			continue
		}
		if data.Kind == inventory.List && len(data.Items) == 1 {
			data = data.Items[0]
		}
		if data.Kind != inventory.Map {
			return value{}, false
		}
		data = data.Get(strings.Trim(step, `"`))
	}
	switch data.Kind {
	case inventory.Absent, inventory.Null:
		return value{}, false
	case inventory.Map, inventory.List:
		var leaves strings.Builder
		data.Walk(func(_ []string, n *inventory.Node) { leaves.WriteString(n.Key + "=" + n.Text + " ") })
		return value{text: r.derived("JSON", leaves.String()) + "\n", data: data}, true
	default:
		r.lookedUp[data.Text] = true
		return value{text: data.Text + "\n"}, true
	}
}

// record builds a cloud's answer from pairs of a dotted path and a text.
func record(pairs ...string) *inventory.Node {
	data := inventory.NewMap("", nil)
	for pair := range slices.Chunk(pairs, 2) {
		node := inventory.Text(pair[1], nil).Node("")
		for _, key := range slices.Backward(strings.Split(pair[0], ".")) {
			node = inventory.NewMap("", nil, node.Under(key))
		}
		if pair[1] != "" {
			data = data.Merge(node)
		}
	}
	return data
}

func (r *run) query(c *command) (value, bool) {
	o := c.options(among(""))
	if o.is("e", "eval") {
		o.operands = o.operands[1:]
	}
	if o.has("i", "inplace", "pi", "pie") {
		for _, name := range o.operands {
			if r.FS.IsFile(r.find(name.text)) {
				r.editUnread(c, name.text)
			}
		}
		return value{}, false
	}
	if len(o.operands) == 0 || len(o.operands) > 2 {
		return value{}, false
	}
	input := r.inputOf(c, o.operands[1:])
	data := input.data
	if line := strings.TrimSpace(input.text); data == nil && r.lookedUp[line] && strings.HasPrefix(line, `"`) {
		data = inventory.Text(strings.Trim(line, `"`), nil).Node("")
	}
	if data == nil && simplePath.MatchString(o.operands[0].text) && !r.isOpaque(input.text) {
		r.spend(len(input.text) / 32)
		data = r.parseData(input)
	}
	return r.pick(data, o.operands[0].text)
}

// queried is a text that yq or jq is given, and where it starts.
type queried struct {
	text string
	at   inventory.Pos
}

// parseData returns the one document of a text, or nil.
func (r *run) parseData(input value) *inventory.Node {
	key := queried{text: input.text, at: input.at}
	if _, known := r.data[key]; !known {
		r.data[key] = nil
		if docs, err := manifest.ParseEmbedded(r.Symbols, input.setting()); err == nil && len(docs) == 1 {
			r.data[key] = docs[0]
		}
	}
	return r.data[key]
}
