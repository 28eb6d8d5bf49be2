package spelling

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

var yearLast = regexp.MustCompile(`^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(\D|$)`)

// ErrDateOrder completes a sentence that starts with the field's name.
var ErrDateOrder = errors.New("could have the day or the month first; set date_order to dmy or mdy")

// YearFirst turns a leading date such as 03/04/2024 into ISO 8601's order, and returns other text as it is.
// Without an order, dmy or mdy, it takes only a date that can be read one way.
func YearFirst(text, order string) (string, error) {
	found := yearLast.FindStringSubmatch(text)
	if found == nil {
		return text, nil
	}
	day, _ := strconv.Atoi(found[1])
	month, _ := strconv.Atoi(found[2])
	if order == "" && (len(found[3]) == 2 || day != month && day <= 12 && month <= 12) {
		return "", ErrDateOrder
	}
	if order == "mdy" || order == "" && month > 12 {
		day, month = month, day
	}
	if month > 12 && order != "" {
		return "", fmt.Errorf("has no month %d, with date_order set to %s", month, order)
	}
	return fmt.Sprintf("%s-%02d-%02d%s", FullYear(found[3]), month, day, text[len(found[0])-len(found[4]):]), nil
}

// FullYear puts a year of two digits between 1970 and 2069.
func FullYear(year string) string {
	switch {
	case len(year) != 2:
		return year
	case year < "70":
		return "20" + year
	}
	return "19" + year
}
