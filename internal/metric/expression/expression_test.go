package expression

import (
	"fmt"
	"net/url"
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
		c, err := Latest.Condition(text)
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
		c, err := Latest.Condition(text)
		if err != nil {
			return
		}
		first, err := c.Holds()
		if again, errAgain := c.Holds(); first != again || (err == nil) != (errAgain == nil) {
			t.Errorf("%s gave %v, %v and then %v, %v", text, first, err, again, errAgain)
		}
	})
}

func TestFunctions(t *testing.T) {
	attributes := []any{map[string]any{"key": "a", "value": map[string]any{"string_value": "b"}}}
	for _, c := range []struct {
		text string
		x    any
		want string
	}{
		{`param(x, "c")`, "https://a.example/?b=1&c=%C3%A9t%C3%A9+50%&c=2#c=3", "été 50%"},
		{`param(x, "c")`, "https://a.example/?cc=1#top", "<nil>"},
		{`param(x, "c")`, "https://a.example/?cc=1#/route?c=3", "3"},
		{`param(x, "c")`, "/a;jsessionid=1?b=1&amp;c=2", "2"},
		{`param(x, "c")`, "r=/b?c=inner&c=what?", "what?"},
		{`address(x)`, []any{"2001:db8::5", "10.0.0.1"}, "2001:db8::5"},
		{`address(x)`, 167772161, "10.0.0.1"},
		{`address(x)`, nil, "<nil>"},
		{`decimal(x, 0)`, "120", "120"},
		{`decimal(x, 0)`, "1200", "both a plain number and base64"},
		{`decimal(x, 2)`, "1200", "-26590.2"},
		{`param(x, "a[]")`, "a%5B%5D=1=2", "1=2"},
		{`param(x, "c")`, nil, "<nil>"},
		{`param(x, "c")`, true, "param takes text"},
		{`address(x)`, "[2001:DB8::5]:41000, 10.0.0.1", "2001:db8::5"},
		{`address(x)`, "unknown", "<nil>"},
		{`let address = x; address`, "a variable", "a variable"},
		{`find(x, .key == "a").value.stringValue`, attributes, "b"},
		{`find(x, .KEY == "a")?.value?.string_value`, attributes, "b"},
		{`find(x, .key == "c").value.stringValue`, attributes, "<nil>"},
		{`find(x, .key == "c")?.value[0] ?? "none"`, attributes, "none"},
		{`{"a": 1}.a + duration("1h").Hours() + x`, 1, "3"},
		{`decimal(x, 2)`, "CZI=", "24.5"},
		{`decimal(x, 2) * 2`, "/w==", "-0.02"},
		{`decimal(x, 0)`, "f/////////8=", "9223372036854775807"},
		{`decimal(x, 2)`, "f/////////8=", "92233720368547758.07"},
		{`decimal(x, 2.0)`, "Yw==", "0.99"},
		{`decimal(x, 2)`, "24.50", "24.5"},
		{`decimal(x, 2)`, 24.5, "24.5"},
		{`decimal(x, 2)`, nil, "<nil>"},
		{`decimal(x, 2)`, "tea!", "in base64"},
		{`decimal(x, 1e9)`, "CZI=", "a whole scale"},
	} {
		e, err := Latest.Compile(c.text)
		if err != nil {
			t.Fatal(err)
		}
		e.Values[0] = c.x
		got, err := e.Value()
		if err == nil && fmt.Sprint(got) != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %v gives %v, %v; want %s", c.text, c.x, got, err, c.want)
		}
	}
}

func FuzzParam(f *testing.F) {
	f.Add("b=1&c=%C3%A9+%26&c=2")
	f.Fuzz(func(t *testing.T, query string) {
		got, _ := param("/a?"+query+"#top", []any{"c"})
		if all, err := url.ParseQuery(query); err == nil && !strings.Contains(query, "#") && all.Has("c") && got != all.Get("c") {
			t.Errorf("%q gives %q", query, got)
		}
	})
}
