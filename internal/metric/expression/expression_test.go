package expression

import (
	"fmt"
	"strings"
	"testing"
)

func TestConditions(t *testing.T) {
	record := map[string]any{"plan": "paid", "type": "view", "count": 3, "geo.country": "DE", `a.b\.c`: 1.5, "header:x": "y",
		"tags": []any{"a", "b"}, "date": "2024-03-07", "on": true}
	for text, want := range map[string]string{
		`plan == "paid" and type != "x"`:         "true",
		`count > 2 && geo.country in ["DE"]`:     "true",
		`geo?.country == "DE"`:                   "true",
		`geo.city.name == nil`:                   "true",
		`a["b.c"] < 2`:                           "true",
		`$env["header:x"] == "y"`:                "true",
		`"b" in tags and tags[0] == "a"`:         "true",
		`any(tags, # == "c")`:                    "false",
		`let p = upper(plan); p == "PAID"`:       "true",
		`date startsWith "2024"`:                 "true",
		`(price ?? 0) > 1`:                       "false",
		`absent`:                                 "false",
		`on`:                                     "true",
		`price > 1`:                              "invalid operation: <nil> > int, at line 1, column 7",
		`not bot`:                                "the record lacks bot",
		`date(date).Year() == 2024`:              "there is no function date",
		`plan`:                                   "bool(string)",
		`plan = "paid"`:                          "column 6",
		"on and\n  plan ==":                      "line 2",
		`1 + 1`:                                  "expected bool",
		`on and now() > ts`:                      "there is no function now, at line 1, column 8",
		`plan.startsWith("p")`:                   "there is no function plan.startsWith",
		`len($env) > 0`:                          "takes a name in quotes",
		`let g = geo; g.country == "DE"`:         "g is a variable",
		`plan matches "("`:                       "missing closing )",
		`len(1..100000000) > 0 and plan != "no"`: "memory budget",
	} {
		c, err := Condition(text)
		holds := false
		if err == nil {
			for i, name := range c.Names {
				c.Values[i] = record[name]
			}
			holds, err = c.Holds()
		}
		got := fmt.Sprint(holds)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzCondition(f *testing.F) {
	f.Add(`let x = a.b["c"]; x > 1 or $env["k"]?.l in [1]`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Condition(text)
		if err != nil {
			return
		}
		first, err := c.Holds()
		if again, errAgain := c.Holds(); first != again || (err == nil) != (errAgain == nil) {
			t.Errorf("%s gave %v, %v and then %v, %v", text, first, err, again, errAgain)
		}
	})
}
