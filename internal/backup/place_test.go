package backup

import (
	"errors"
	"strings"
	"testing"
)

func TestPlaces(t *testing.T) {
	for text, want := range map[string]string{
		`File('/backups/monday')`:                  `File('/backups/monday/x')`,
		` disk ( "backups" , 'monday/' ) ;`:        `Disk('backups', 'monday/x')`,
		`File('it''s \'a\' \\')`:                   `File('it\'s \'a\' \\/x')`,
		`File("a') SETTINGS async = 1 --")`:        `File('a\') SETTINGS async = 1 --/x')`,
		`S3('https://s3.example/b/m', 'id', 'k,')`: `S3('https://s3.example/b/m/x', 'id', 'k,')`,
	} {
		p, err := Parse(text)
		if err != nil || p.Within("x").SQL() != want {
			t.Errorf("%s: got %v, %v; want %s", text, p.values, err, want)
		}
	}
	for _, text := range []string{``, `/backups/hunter2`, `File(hunter2)`, `File('')`, `File('/')`, `File('a', 'hunter2')`, `Null('a')`,
		`File('a') SETTINGS password = 'hunter2'`, `S3('u', 'hunter2')`, `S3('u', 'hunter2', '')`, `S3('https://a:hunter2@s3.example/b')`,
		`File('C:\hunter2')`} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestCredentialsAreHidden(t *testing.T) {
	p, err := Parse(`S3('https://s3.example/b', 'hunter1', 'hunter\'2')`)
	if err != nil {
		t.Fatal(err)
	}
	if shown := p.String() + p.Hide(errors.New(p.SQL()+" hunter'2")).Error(); strings.Contains(shown, "hunter") {
		t.Error(shown)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`File('it''s \\')`)
	f.Add(`S3("u'", 'id', 'k')`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(p.SQL())
		if err != nil || again.SQL() != p.SQL() {
			t.Errorf("%q became %q, and then %v, %v", text, p.SQL(), again.values, err)
		}
	})
}
