package eventfile

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/spelling"
)

// What spreadsheets and data frames make of values.
var (
	keptAsText = regexp.MustCompile(`^="(.*)"$`)
	exponent   = regexp.MustCompile(`^(-?\d)(?:[.,](\d+))?[Ee]\+(\d+)$`)
	totalLabel = regexp.MustCompile(`(?i)^\s*((grand |sub)?totals?|sum):?\s*$`)
	fault      = regexp.MustCompile(`^#(N/A|NAME\?|[A-Z/0]+!|##+)$`)
	smallTime  = regexp.MustCompile(`^\d{2,8}([.,]\d+)?$`)
	asFloat    = regexp.MustCompile(`^(-?\d+)[.,]00?$`)
	// Three dots make an IP address.
	grouped = regexp.MustCompile(`^-?[1-9]\d{0,2}(([,'’ \x{a0}\x{202f}]\d{3})+([.,]0+)?|(\.\d{3}){1,2})$`)

	noValue  = []string{"NULL", "null", `\N`, "NaN", "N/A", "<NA>"}
	noNumber = []string{"nan", "None", "NA"}
	truths   = []string{"TRUE", "True", "FALSE", "False"}
)

// cleaner undoes that where it can, and refuses the rest.
type cleaner struct {
	order    string
	disorder map[string]bool // the orders that some date of the file rules out
}

// clean's error completes a sentence about the cell.
func (c *cleaner) clean(of column, cell string) (_ string, err error) {
	if of.field == "" || of.isText {
		return cell, nil
	}
	if narrow := width.Narrow.String(cell); of.field == "ts" || of.isWhole && strings.Trim(narrow, "0123456789 ") == "" {
		cell = narrow // East Asian keyboards have full-width digits
	}
	cell = keptAsText.ReplaceAllString(strings.TrimSpace(cell), "$1")
	if of.isWhole && grouped.MatchString(cell) {
		return "", errors.New("has a thousands separator; format the column without one, and save it again")
	}
	if cell, err = withoutExponent(cell); err != nil {
		return "", err
	}
	switch {
	case slices.Contains(noValue, cell), of.isWhole && slices.Contains(noNumber, cell):
		return "", nil
	case fault.MatchString(cell):
		return "", errors.New("is a spreadsheet's error; correct or empty the cell")
	case of.field == "ts":
		return c.time(cell)
	case of.field == "page":
		return cell, nil
	case slices.Contains(truths, cell) && !of.isKey && !of.isWhole: // a key or an id may be that word
		return strings.ToLower(cell), nil
	}
	return asFloat.ReplaceAllString(cell, "$1"), nil
}

// withoutExponent takes a number that has one only if all its digits before the point are there.
func withoutExponent(cell string) (string, error) {
	parts := exponent.FindStringSubmatch(cell)
	if parts == nil {
		return cell, nil
	}
	first, rest := parts[1], parts[2]
	places, err := strconv.Atoi(parts[3])
	if err != nil || places > len(rest) || places >= floatDigits {
		return "", errors.New("was rounded by a spreadsheet; format the column as text, and save it again")
	}
	fraction := strings.TrimRight(rest[places:], "0")
	return strings.TrimSuffix(first+rest[:places]+"."+fraction, "."), nil
}

// floatDigits is how many a spreadsheet keeps.
const floatDigits = 15

// An array as JSON, Python and ClickHouse print it.
const item = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d+`

var (
	listItem = regexp.MustCompile(item)
	list     = regexp.MustCompile(`^\[\s*((` + item + `)\s*(,\s*(` + item + `)\s*)*)?\]$`)
)

// listIn returns the items of a cell that holds an array.
func listIn(cell string) (items []string, isList bool) {
	if !strings.HasPrefix(cell, "[") || !list.MatchString(cell) {
		return nil, false
	}
	for _, text := range listItem.FindAllString(cell, -1) {
		if text[0] == '\'' {
			text = `"` + requoted.Replace(text[1:len(text)-1]) + `"`
		}
		if text[0] == '"' && json.Unmarshal([]byte(text), &text) != nil {
			return nil, false
		}
		items = append(items, text)
	}
	return items, true
}

var requoted = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)

// time settles a date's order here, so that the worker needs no date_order of its own.
func (c *cleaner) time(cell string) (string, error) {
	if _, err := calendar.ParseDay(cell); err != nil && smallTime.MatchString(cell) {
		return "", errors.New("is too small for an epoch; format the column as a date, and save it again")
	}
	iso, err := spelling.YearFirst(cell, c.order)
	if err != nil || iso == cell {
		return iso, err
	}
	for _, order := range []string{"dmy", "mdy"} {
		if _, err := spelling.YearFirst(cell, order); err != nil {
			c.disorder[order] = true
		}
	}
	if len(c.disorder) == 2 {
		return "", errors.New("has the day and the month in another order than an earlier date; correct one, and set date_order")
	}
	return iso, nil
}
