package decode

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/spelling"
)

// operand is a field as an expression sees it. Unlike an id, it may be empty text.
func (d *reader) operand(f *field) any {
	v := d.lookup(f)
	switch {
	case v == nil && f.isEmptyText():
		return ""
	case v == nil:
		return nil
	case v.Type == format.String:
		return asString(d.normalise(f, v.Text))
	case v.Type == format.Integer:
		return integer(asString(v.Text))
	}
	var parsed any
	if v.Type != format.Array && v.Type != format.Object || f.isEarlierReader() {
		_ = json.Unmarshal(v.Text, &parsed) // a number past 1e308 stays nil, and so does a failure
		return parsed
	}
	exact := json.NewDecoder(bytes.NewReader(v.Text))
	exact.UseNumber()
	_ = exact.Decode(&parsed) // it was read as JSON before
	return f.asOperands(parsed)
}

func (f *field) isEmptyText() bool {
	for _, v := range f.values {
		if v.Type == format.String && len(f.tidying.apply(nil, v.Text)) == 0 {
			return !f.isMissing(nil)
		}
	}
	return false
}

// integer leaves as text an id past 64 bits, which a float would round.
func integer(digits string) any {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return digits
}

// asOperands makes of what lies within an array or an object what it would be as a field of its own.
func (f *field) asOperands(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = f.asOperands(item)
		}
	case map[string]any:
		for name, item := range value {
			value[name] = f.asOperands(item)
		}
	case string:
		if !spelling.IsPlain([]byte(value)) {
			return string(f.tidying.apply(nil, []byte(value)))
		}
	case json.Number:
		if !strings.ContainsAny(value.String(), ".eE") {
			return integer(value.String())
		}
		x, _ := value.Float64() // one past 1e308 is infinite
		return x
	}
	return value
}
