package backup

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/sinks"
)

// Place is a folder that ClickHouse can write backups to. It is held as values, so none of a user's text runs as SQL.
type Place struct {
	engine
	values []string
}

// engine is a kind of place.
type engine struct {
	name   string
	counts []int // of the values that it may have
	folder int   // which value names the folder; those after it are credentials
}

var engines = []engine{{"File", []int{1}, 0}, {"Disk", []int{2}, 1}, {"S3", []int{1, 3}, 0}}

const quoted = `'(?:[^'\\]|\\['\\]|'')*'|"[^"\\]*"`

var (
	call    = regexp.MustCompile(`^\s*(\w+)\s*\(\s*((?:` + quoted + `)(?:\s*,\s*(?:` + quoted + `))*)\s*\)\s*;?\s*$`)
	value   = regexp.MustCompile(quoted)
	archive = regexp.MustCompile(`\.(zip|zipx|tar|tgz|tzst|tar\.\w+)$`)

	unescape = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `''`, `'`)
)

var errSpelling = errors.New(`name the backup as ClickHouse does, in the shell's double quotes: "File('FOLDER')", ` +
	`"Disk('DISK', 'FOLDER')", "S3('URL')" or "S3('URL', 'KEY_ID', 'SECRET')"`)

// Parse reads a place as ClickHouse spells it. Its errors quote nothing, as the text may hold credentials.
func Parse(text string) (Place, error) {
	parts := call.FindStringSubmatch(text)
	if parts == nil {
		return Place{}, errSpelling
	}
	var p Place
	for _, literal := range value.FindAllString(parts[2], -1) {
		inner := literal[1 : len(literal)-1]
		if literal[0] == '\'' {
			inner = unescape.Replace(inner)
		}
		p.values = append(p.values, inner)
	}
	known := slices.IndexFunc(engines, func(e engine) bool { return strings.EqualFold(e.name, parts[1]) })
	if known < 0 || !slices.Contains(engines[known].counts, len(p.values)) {
		return Place{}, errSpelling
	}
	p.engine = engines[known]
	p.values[p.folder] = strings.TrimRight(p.values[p.folder], "/")
	switch {
	case slices.Contains(p.values, ""):
		return Place{}, errors.New("a value in the backup's name is empty; if it comes from a variable, check that this is set")
	case p.name == "S3" && strings.ContainsAny(p.values[p.folder], "?#@"):
		return Place{}, errors.New("the backup's URL must have no ?, # or @; give credentials as \"S3('URL', 'KEY_ID', 'SECRET')\"")
	}
	return p, nil
}

// IsArchive reports whether ClickHouse would take the place for one file, in which there can be no further backups.
func (p Place) IsArchive() bool { return archive.MatchString(p.values[p.folder]) }

// Within returns a folder inside the place.
func (p Place) Within(folder string) Place {
	p.values = slices.Clone(p.values)
	p.values[p.folder] += "/" + folder
	return p
}

// SQL has the credentials, so it is only for ClickHouse.
func (p Place) SQL() string { return p.spell(p.values) }

// String leaves out the credentials.
func (p Place) String() string { return p.spell(p.values[:p.folder+1]) }

func (p Place) spell(values []string) string {
	var literals []string
	for _, v := range values {
		literals = append(literals, sinks.Quote(v, "'"))
	}
	return p.name + "(" + strings.Join(literals, ", ") + ")"
}

// Hide takes the credentials out of an error's text, as ClickHouse may quote the statement that failed.
func (p Place) Hide(err error) error {
	text := err.Error()
	for _, credential := range p.values[p.folder+1:] {
		literal := sinks.Quote(credential, "'")
		text = strings.NewReplacer(literal[1:len(literal)-1], "[hidden]", credential, "[hidden]").Replace(text)
	}
	return reworded{err, text}
}

type reworded struct {
	cause error
	text  string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }
