package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/protobuf"
	"github.com/headcount/headcount/internal/format/schema"
)

// SchemaRegistry is the server that has the schemas of records. With no URL there is none.
type SchemaRegistry struct {
	URL          Secret
	Context      string
	Username     string
	Password     Secret
	PasswordFile string `mapstructure:"password_file"`
	TLS          TLS
}

func (r *SchemaRegistry) check(p *problems) {
	*p = append(*p, readSecret("schema_registry.password", &r.Password, r.PasswordFile))
	if r.URL == "" {
		p.unless(*r == SchemaRegistry{}, "schema_registry: its other keys need schema_registry.url")
		return
	}
	for _, address := range splitList(string(r.URL)) {
		parsed, err := url.Parse(address) // its error is not shown, as the address may hold a password
		valid := err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
		p.unless(valid, "schema_registry.url: want an address that starts with http:// or https://")
		p.unless(!valid || parsed.Scheme == "https" || r.TLS == TLS{}, "schema_registry.tls: it needs an address that starts with https://")
	}
	p.unless((r.Username == "") == (r.Password == ""), "schema_registry: username and password go together")
	if r.Context != "" {
		r.Context = "." + strings.TrimPrefix(r.Context, ".")
		p.unless(schemaContext.MatchString(r.Context),
			"schema_registry.context: want a name such as .orders, or a dot alone for the default one")
		p.unless(!r.URLHasContext(), "schema_registry.context: schema_registry.url names a context already; keep one of them")
	}
}

var schemaContext = regexp.MustCompile(`^\.([\w-][\w.-]*)?$`)

// URLHasContext reports whether the address leads into one context, as it does for Confluent's own clients.
func (r *SchemaRegistry) URLHasContext() bool { return strings.Contains(string(r.URL), "/contexts/") }

// Format is that of the records.
type Format struct {
	Type       string
	SchemaFile string `mapstructure:"schema_file"`
	Message    string
	Columns    []string
}

// resolveFormat returns nil for JSON, and where each record names its own schema.
func (d *document) resolveFormat(p *problems) *schema.Text {
	s, registered := d.Format, d.SchemaRegistry.URL != ""
	text := &schema.Text{Type: cmp.Or(strings.ToLower(s.Type), schema.JSON), Message: s.Message, Columns: s.Columns}
	binary, earlier := text.Type == schema.Avro || text.Type == schema.Protobuf, len(*p)
	p.unless(binary || text.Type == schema.JSON || text.Type == schema.TSV, "format.type: want json, avro, protobuf or tsv, got %q", s.Type)
	p.unless(binary || s.SchemaFile == "", "format.schema_file: it needs format.type avro or protobuf")
	p.unless(!binary || registered != (s.SchemaFile != ""),
		"format.type: %s needs either format.schema_file or schema_registry.url", text.Type)
	p.unless(s.Message == "" || text.Type == schema.Protobuf || registered, "format.message: it needs format.type protobuf")
	p.unless((text.Type == schema.TSV) == (len(s.Columns) > 0), "format: type tsv and columns go together")
	p.unless(text.Type != schema.TSV || !registered, "format.type: tsv takes no schema_registry")
	d.Format.Type = text.Type
	if len(*p) > earlier || registered || text.Type == schema.JSON {
		return nil
	}
	key, err := "format.columns", error(nil)
	if binary {
		key, err = "format.schema_file", readSchema(text, s.SchemaFile)
	}
	if err == nil {
		_, err = text.Compile(format.Latest)
	}
	p.unless(err == nil, "%s: %v", key, err)
	return text
}

// readSchema takes the text itself, as a definition must hold all that decides a figure.
func readSchema(into *schema.Text, file string) (err error) {
	if into.Source, err = readText(file); err != nil || into.Type != schema.Protobuf {
		return err
	}
	folder, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return err
	}
	return addImports(into, into.Source, folder)
}

// readText gives the same text whichever editor saved the file.
func readText(file string) (string, error) {
	content, err := os.ReadFile(file)
	text := strings.TrimPrefix(string(content), "\uFEFF")
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), err
}

func addImports(into *schema.Text, source, folder string) error {
	names, err := protobuf.Imports(source)
	if err != nil {
		return err
	}
	for _, name := range names {
		if slices.ContainsFunc(into.References, func(r format.Reference) bool { return r.Name == name }) {
			continue
		}
		text, err := readImport(name, folder)
		if errors.Is(err, errNoImport) && protobuf.IsBuiltIn(name) {
			continue
		}
		if err != nil {
			return err
		}
		into.References = append(into.References, format.Reference{Name: name, Text: text})
		if err := addImports(into, text, folder); err != nil {
			return err
		}
	}
	return nil
}

var errNoImport = errors.New("is neither beside it nor in a folder above")

// readImport looks in the folders above too, as an import is named from the root of a tree of schemas.
func readImport(name, folder string) (string, error) {
	for ; ; folder = filepath.Dir(folder) {
		text, err := readText(filepath.Join(folder, name))
		if !os.IsNotExist(err) {
			return text, err
		}
		if folder == filepath.Dir(folder) {
			return "", fmt.Errorf("its import %q %w", name, errNoImport)
		}
	}
}
