package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// convert reads the values whose written form differs from their type.
func convert(_, to reflect.Type, value any) (any, error) {
	text, isText := value.(string)
	switch to {
	case reflect.TypeFor[string]():
		if day, ok := value.(time.Time); ok { // YAML and TOML take a bare date for a time
			return day.Format(time.DateOnly), nil
		}
		if day, ok := value.(fmt.Stringer); ok {
			return day.String(), nil
		}
	case reflect.TypeFor[time.Duration]():
		d, err := time.ParseDuration(fmt.Sprint(value))
		if err != nil || d < 0 {
			return nil, fmt.Errorf("want a duration with a unit, such as 5s, got %v", value)
		}
		return d, nil
	case reflect.TypeFor[Bytes]():
		n, err := humanize.ParseBytes(fmt.Sprint(value))
		if err != nil || n > math.MaxInt64 || decimalComma.MatchString(text) {
			return nil, fmt.Errorf("want a size such as 512MiB, got %v", value)
		}
		return Bytes(n), nil
	case reflect.TypeFor[[]string]():
		if isText {
			return splitList(text), nil
		}
	case reflect.TypeFor[scalars]():
		if isText {
			return splitList(text), nil
		}
		fallthrough
	case reflect.TypeFor[[]any]():
		if reflect.ValueOf(value).Kind() != reflect.Slice {
			return []any{value}, nil
		}
	case reflect.TypeFor[[]siteZone]():
		if reflect.ValueOf(value).Kind() == reflect.Map {
			return nil, errors.New("want a list, such as [{site: jp.example.com, timezone: Asia/Tokyo}]")
		}
		return siteZones(value), nil
	case reflect.TypeFor[int]():
		if f, ok := value.(float64); ok && f != math.Trunc(f) {
			return nil, fmt.Errorf("want a whole number, got %v", f)
		}
		if isText {
			n, err := strconv.Atoi(strings.ReplaceAll(text, "_", "")) // in base 10, where the decoder would take 010 for 8
			return n, reworded(err, "want a whole number")
		}
	case reflect.TypeFor[float64]():
		if isText {
			n, err := strconv.ParseFloat(text, 64)
			return n, reworded(err, "want a number, such as 0.25")
		}
	case reflect.TypeFor[bool]():
		if isText {
			truth, err := strconv.ParseBool(text)
			return truth, reworded(err, "want true or false")
		}
	}
	return value, nil
}

// decimalComma matches a size such as 1,5GiB, which the library would take for 15GiB.
var decimalComma = regexp.MustCompile(`,(\d{0,2}(\D|$)|\d{4})`)

func reworded(err error, message string) error {
	if err != nil {
		return errors.New(message)
	}
	return nil
}

// siteZones takes a flag's or a variable's SITE=ZONE for an item of the list.
func siteZones(value any) any {
	pairs, typed := value.([]string)
	if text, isText := value.(string); isText {
		pairs, typed = splitList(text), true
	}
	if !typed {
		return value
	}
	var zones []siteZone
	for _, pair := range pairs {
		site, zone, _ := strings.Cut(pair, "=")
		zones = append(zones, siteZone{site, zone})
	}
	return zones
}

func splitList(text string) []string {
	list := []string{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}
