package expression

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

// These bound the work of printing a decimal, and are past what any database has.
const (
	mostDecimalBytes = 128
	mostDecimalScale = 300
)

var (
	errDecimal = errors.New("decimal takes a number's bytes in base64, as Kafka Connect writes them")
	errEither  = errors.New("decimal got text that is both a plain number and base64; if your numbers are plain, read them without decimal")

	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][+-]\d+)?$`)
)

// connectDecimal takes two's complement in base64, and its scale. It passes on a number that Connect was told to write plainly.
func connectDecimal(args ...any) (any, error) {
	encoded, isText := args[0].(string)
	switch {
	case args[0] == nil || args[0] == "":
		return nil, nil
	case !isText:
		return number(fmt.Sprint(args[0]))
	}
	scale, err := strconv.Atoi(fmt.Sprint(args[1]))
	if err != nil || max(scale, -scale) > mostDecimalScale {
		return nil, fmt.Errorf("decimal takes a whole scale within %d of zero", mostDecimalScale)
	}
	encoded = strings.TrimSpace(encoded)
	unscaled, err := base64.StdEncoding.DecodeString(encoded)
	switch isPlain := plainNumber.MatchString(encoded); {
	case isPlain && err != nil:
		return number(encoded)
	case isPlain && scale <= 0: // at any other scale, Connect's plain numbers have a point
		return nil, errEither
	case err != nil || len(unscaled) > mostDecimalBytes:
		return nil, errDecimal
	}
	text, _ := format.AppendDecimal(nil, unscaled, scale)
	parsed, err := number(string(text))
	if x, isFloat := parsed.(float64); err != nil || isFloat && strconv.FormatFloat(x, 'f', -1, 64) != string(text) {
		return string(text), nil //nolint:nilerr // no number holds all its digits, and an amount or an id may be text
	}
	return parsed, nil
}

func number(text string) (any, error) {
	if n, err := strconv.Atoi(text); err == nil {
		return n, nil
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x, nil
	}
	return nil, errDecimal
}
