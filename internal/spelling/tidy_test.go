package spelling

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func FuzzTidy(f *testing.F) {
	for _, seed := range []string{"a", " 8", "abcd\u00e9", "cafe\u0301", "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C",
		"3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5C", "a long text with \u212b in its middle, somewhere", "\u2000\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		tidy := Tidy(text)
		if Tidy(tidy) != tidy || Tidy(" "+norm.NFD.String(text)+"\n") != tidy || IsPlain([]byte(text)) && tidy != text {
			t.Fatalf("%+q gives %+q", text, tidy)
		}
	})
}

func TestOnlyAUUIDLosesItsCapitals(t *testing.T) {
	for text, want := range map[string]string{
		"3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C": "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c",
		"3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5G": "", "3F2B8C1E7A4D4E9BB5C60D1E2F3A4B5C": "", "3F2B8C1E-7A4D-4E9B-B5C6A0D1E2F3A4B5C": "",
	} {
		if got := Tidy(text); got != cmp.Or(want, text) {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestGroupings(t *testing.T) {
	for path, want := range map[string]string{
		"a": "[a]", `a\.b`: `[a\.b]`, "a.b.c": `[a.b.c a.b\.c a\.b.c a\.b\.c]`,
	} {
		if got := fmt.Sprint(Groupings(path)); got != want {
			t.Errorf("%s gives %s", path, got)
		}
	}
	if n := len(Groupings(strings.Repeat("a.", 39) + "a")); n != 40 {
		t.Errorf("40 steps give %d paths", n)
	}
}

func FuzzAddress(f *testing.F) {
	for list, want := range map[string]string{
		"198.51.100.7:50211, 10.0.0.6": "198.51.100.7", "unknown, 10.0.0.6": "10.0.0.6", "::FFFF:198.51.100.7": "198.51.100.7",
		"[::ffff:1.2.3.4]:80": "1.2.3.4", "::ffff:1.2.3.4:80": "1.2.3.4", "2001:DB8:0:0::5": "2001:db8::5", "fe80::1%eth0.2": "fe80::1",
		`proto=https;For="[2001:db8::5]:41000", for=1.2.3.4`: "2001:db8::5", "by=1.2.3.4": "invalid IP", "": "invalid IP",
		"/10.0.0.1:443": "10.0.0.1", "db/[::1]:5": "::1", "10.0.0.1/32": "10.0.0.1", `["10.0.0.1","10.0.0.2"]`: "10.0.0.1",
		"7": "invalid IP",
	} {
		if got, _ := Address(list); got.String() != want {
			f.Errorf("%q gives %v, want %s", list, got, want)
		}
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		first, found := Address(list)
		again, _ := Address(first.String())
		if network, err := Network(first.String()); found && (again != first || err != nil || !network.Contains(first)) {
			t.Fatalf("%q gives %v, and then %v", list, first, again)
		}
	})
}
