package expr

import (
	"fmt"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// PostgreSQL's to_char, to_date and to_timestamp take templates such as YYYY-MM-DD.
// They are bound as strftime and strptime, with the template written as a format.

// templateFields lists a field before any that it starts with.
var templateFields = [...]struct{ name, directive string }{
	{"HH24", "%H"}, {"HH12", "%I"}, {"HH", "%I"}, {"MI", "%M"}, {"SSSS", ""}, {"SS", "%S"}, {"MS", "%g"}, {"US", "%f"}, {"FF3", "%g"}, {"FF6", "%f"},
	{"AM", "%p"}, {"PM", "%p"}, {"YYYY", "%Y"}, {"YYY", ""}, {"YY", "%y"}, {"IYYY", "%G"}, {"IW", "%V"}, {"IDDD", ""}, {"ID", "%u"},
	{"MONTH", "%B"}, {"MON", "%b"}, {"MM", "%m"}, {"DAY", "%A"}, {"DY", "%a"}, {"DDD", "%j"}, {"DD", "%d"}, {"Q", "%q"},
	{"TZH:TZM", "%:z"}, {"TZH", "%z"}, {"TZ", "%Z"}, {"OF", "%z"},
	// Fields without a directive are refused, since PostgreSQL would not copy them.
	{"D", ""}, {"Y", ""}, {"I", ""}, {"W", ""}, {"J", ""}, {"CC", ""}, {"RM", ""}, {"TH", ""}, {"TM", ""}, {"FF", ""}, {"FX", ""}, {"AD", ""}, {"BC", ""},
}

// formatOf writes a template as a format.
func formatOf(template string) (string, error) {
	var format strings.Builder
	for rest, quoted, trimmed := template, false, false; rest != ""; {
		switch name, directive := templateField(rest); {
		case rest[0] == '"':
			rest, quoted = rest[1:], !quoted
		case !quoted && strings.HasPrefix(strings.ToUpper(rest[:min(2, len(rest))]), "FM"):
			rest, trimmed = rest[2:], true
		case quoted || name == "":
			format.WriteString(strings.Replace(rest[:1], "%", "%%", 1))
			rest = rest[1:]
		case directive == "":
			return "", fmt.Errorf("the template field %s is not supported: use YYYY, MM, DD, HH24, MI, SS, Mon or Day, and put other letters in double quotes", name)
		default:
			format.WriteString("%" + templateFlags(name, directive, trimmed) + directive[1:])
			rest, trimmed = rest[len(name):], false
		}
	}
	return format.String(), nil
}

// templateField returns the field that text starts with, as it is written there.
func templateField(text string) (name, directive string) {
	for _, field := range templateFields {
		if name := text[:min(len(field.name), len(text))]; strings.EqualFold(name, field.name) {
			return name, field.directive
		}
	}
	return "", ""
}

// templateFlags gives a word the case of its field's name. FM trims a number's zeros or a name's spaces.
func templateFlags(name, directive string, trimmed bool) (flags string) {
	switch isWord := strings.ContainsAny(directive, "aAbBpZ"); {
	case !isWord && trimmed:
		return "-"
	case !isWord:
		return ""
	case name == strings.ToUpper(name):
		flags = "^"
	case name == strings.ToLower(name):
		flags = "#"
	}
	if !trimmed && strings.ContainsAny(directive, "AB") {
		flags += "_"
	}
	return flags
}

func bindTemplate(op Op, args []*Node) (*Node, error) {
	if len(args) == 1 { // to_timestamp(seconds)
		return bindSignature(op, args)
	}
	if args[1].Op != Constant || !args[1].flexible() {
		return nil, fmt.Errorf("%s takes a template in single quotes, such as 'YYYY-MM-DD'", op)
	}
	if op == "to_char" && !temporal(args[0].Type) && !args[0].flexible() {
		return nil, fmt.Errorf("to_char takes a date or timestamp, not %s: use round and CAST for numbers", args[0].Type)
	}
	text, err := formatOf(args[1].Value.Text)
	if err != nil {
		return nil, err
	}
	format := NewConstant(column.Value{Type: column.String, Text: text, Null: args[1].isNull()})
	if op == "to_char" {
		return Apply("strftime", args[0], format)
	}
	n, err := Apply("strptime", args[0], format)
	if err != nil || op == "to_timestamp" {
		return n, err
	}
	return Convert(n, column.Date)
}
