package protobuf

import (
	"bytes"
	"strings"
	"testing"
)

func TestEncodeSpellings(t *testing.T) {
	at := sub(13, num(1, 1709769600), num(2, 500000000))
	for event, want := range map[string][]byte{
		`{"USERID":"9007199254740993","page":12.50}`:   cat(num(1, 9007199254740993), str(2, "12.50")),
		`{"ok":"TRUE","kind":"view","user_id":1e3}`:    cat(num(1, 1000), num(3, 1), num(4, 1)),
		`{"count":"","child":null,"d":-0,"text":null}`: {},
		`{"at":"2024-03-07T01:00:00.5+01:00"}`:         at,
		`{"at":1709769600.5}`:                          at,
		`{"at":"1709769600500"}`:                       at,
		`{"at":1709769600500000}`:                      at,
		`{"at":1709769600500000000}`:                   at,
		`{"took":"-1.5s"}`:                             sub(15, num(1, -1), num(2, -500000000)),
		`{"price":"1.28"}`:                             sub(20, str(1, "\x00\x80"), num(3, 2)),
		`{"note":"","boxed":0}`:                        cat(sub(16), sub(34)),
		`{"tags":{"b":1,"a":2,"c":null}}`:              cat(sub(9, str(1, "a"), num(2, 2)), sub(9, str(1, "b"), num(2, 1))),
	} {
		if got, err := schema("Rich").Encode([]byte(event)); got == nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %x and %v, want %x", event, got, err, want)
		}
	}
}

func TestEncodeRefusals(t *testing.T) {
	for event, want := range map[string]string{
		`{"child":{"nope":1}}`:                     `field "child.nope" is not in the message shop.Rich`,
		`{"count":2147483648}`:                     `"count" must be a whole number`,
		`{"user_id":1.5}`:                          `"user_id" must be a whole number`,
		`{"user_id":"007"}`:                        `"user_id" must be a whole number`,
		`{"user_id":1e999999999}`:                  `"user_id" must be a whole number`,
		`{"u":-1}`:                                 `"u" must be a whole number`,
		`{"f":16777217}`:                           `"f" must be a number that a float holds without rounding`,
		`{"d":1e400}`:                              `"d" must be a number that a double holds`,
		`{"extra":{"id":9007199254740993}}`:        `"extra.id" must be a number that a double holds`,
		`{"kind":"buy"}`:                           `"kind" must be one of NONE, VIEW`,
		`{"page":{}}`:                              `"page" must be a string`,
		`{"steps":[1,null]}`:                       `"steps[1]" must be a whole number`,
		`{"steps":1}`:                              `"steps" must be an array`,
		`{"userId":1,"user_id":2}`:                 `"user_id" is given twice`,
		`{"kids":{"1":{},"1.0":{}}}`:               `"kids.1.0" is given twice`,
		`{"text":"a","code":1}`:                    `"code" is in one oneof with "text"`,
		`{"at":"2024-03-07T00:00:00.0000000001Z"}`: `"at" must be an RFC 3339 time`,
		`{"at":1e40}`:                              `"at" must be an RFC 3339 time`,
		`{"day":"2024-03-07T10:00:00Z"}`:           `"day" must be a date`,
		`{"price":1e-200}`:                         `"price" must be a number that fits`,
		`{"any":{"@type":"x/y"}}`:                  `"any.@type" names no message`,
		`[]`:                                       "the event must be an object",
		`{} {}`:                                    "not valid JSON",
		`{"page"}`:                                 "not valid JSON",
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested more than",
	} {
		if _, err := schema("Rich").Encode([]byte(event)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", event, err, want)
		}
	}
}
