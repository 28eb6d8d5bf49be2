package decode

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/json"
	"github.com/headcount/headcount/internal/format/schema"
)

// maxEvents bounds the memory that one record's readings and dead letters take.
const maxEvents = 1 << 15

var (
	errEvents      = fmt.Errorf("the record has over %d events", maxEvents)
	errNoRegistry  = errors.New("the record names a schema by its id or GUID, and is no JSON; set schema_registry.url")
	errNeitherKind = errors.New("the record is no JSON object, and does not start with the id of a schema")
)

// body finds the events in a record's value, and fills the values of the paths that lead into them.
type body struct {
	json.Format // has those values, and fills them itself from a record that is one JSON object

	fixed      format.Schema // that of every record, or nil
	lines      bool          // it is of one line
	registered bool          // records name their own schemas
	edition    format.Edition
	eventsAt   format.Path
	paths      []format.Path
	values     []*format.Value
	decodings  map[format.Schema]*decoding
	asJSON     bool // what follows a record's frame has been turned into its schema's JSON already

	// The rest is about the last record.

	header         []byte           // by which it names its schema, if this body goes by that
	compiled       *schema.Compiled // what it names, or nil
	schema         format.Schema    // nil for JSON
	decoding       *decoding
	frame, content []byte
	pieces         []piece
	quoted         bool     // all of it was in a string
	transcribed    []byte   // its JSON, if it has a schema
	within         *wrapper // of the piece that was loaded last
	inherited      []*format.Value
	wrappedBytes   int // that wrappers have added to its dead letters
}

// piece is one event of a record.
type piece struct {
	text   []byte // as JSON, unless err is set; nil if its values are all its wrapper's
	err    error
	within *wrapper // nil without events_at
	quoted bool     // it was in a string, alone or with others
}

func (b *body) bind(paths []format.Path) []*format.Value {
	values := b.Bind(paths)
	for i, v := range values {
		if !slices.Contains(b.values, v) { // a picker is fastest where one path wants a field
			b.paths, b.values = append(b.paths, paths[i]), append(b.values, v)
		}
	}
	return values
}

// readWhole fills the values from a record that is one event, which is the fast way. For any other it returns false.
func (b *body) readWhole(record []byte, named *schema.Registered) bool {
	if b.asJSON {
		return false
	}
	if b.fixed == nil && b.eventsAt == nil && b.header == nil && len(record) > 0 && record[0] == '{' { // the usual case
		b.frame = nil
		return b.Read(record) == nil
	}
	s, err := b.unwrap(record, named)
	switch {
	case err != nil || b.eventsAt != nil || b.lines && bytes.IndexByte(b.content, '\n') >= 0:
		return false
	case s == nil:
		return b.Read(b.content) == nil
	}
	b.Reset()
	return b.decodingOf(s).picker.Pick(b.content) == nil
}

// split finds the pieces of any record, by way of JSON. An error rejects all of it.
func (b *body) split(record []byte, named *schema.Registered) error {
	s, err := b.unwrap(record, named)
	if err != nil {
		return err
	}
	b.decodingOf(s)
	b.transcribed = b.transcribed[:0]
	switch {
	case s == nil && b.asJSON:
		err = errNeitherKind
	case s == nil, b.asJSON:
		err = b.splitJSON(b.content)
	case b.lines:
		err = b.splitLines(s)
	default:
		if b.transcribed, err = s.AppendJSON(b.transcribed, b.content); err == nil {
			err = b.splitJSON(b.transcribed)
		}
	}
	return b.explain(record, err)
}

func (b *body) namesSchema() bool { return b.frame != nil || b.header != nil }

// unwrap sets the frame, the content and its schema, and returns that.
func (b *body) unwrap(record []byte, named *schema.Registered) (_ format.Schema, err error) {
	name, isNamed := schema.NameOf(record, b.header)
	b.schema, b.content, b.frame, b.compiled = b.fixed, record, nil, nil
	switch {
	case b.lines:
		b.content = bytes.TrimRight(bytes.TrimPrefix(record, []byte("\uFEFF")), "\r\n")
	case b.header != nil && !isNamed:
		err = schema.ErrHeader
	case b.fixed != nil || !isNamed:
	case !b.registered:
		b.frame, b.content = record[:schema.FrameBytes], record[schema.FrameBytes:]
	case named.In(b.edition) == nil:
		err = schema.ErrUnknown(name)
	default:
		b.compiled = named.In(b.edition)
		b.schema, b.content, err = b.compiled.Open(record, b.header)
		if b.header == nil {
			b.frame = record[:len(record)-len(b.content)]
		}
	}
	return b.schema, err
}

// explain names the setting that would have a record read, where its first bytes tell.
func (b *body) explain(record []byte, err error) error {
	_, framed := schema.ID(record)
	switch {
	case err == nil:
	case framed && b.fixed != nil && record[1] == 0:
		return fmt.Errorf("%w; if it starts with the id of a schema, set schema_registry.url instead of a file", err)
	case !errors.Is(err, json.ErrNotObject):
	case framed && !b.registered:
		return errNoRegistry
	case !framed && b.registered && b.header == nil:
		return errNeitherKind
	}
	return err
}

func (b *body) splitLines(s format.Schema) error {
	for line := range bytes.Lines(b.content) {
		if line = bytes.TrimRight(line, "\r\n"); len(line) == 0 {
			continue
		}
		start := len(b.transcribed)
		longer, err := s.AppendJSON(b.transcribed, line)
		switch {
		case err != nil:
			err = b.add(piece{text: line, err: err})
		case len(longer) > format.MaxJSONBytes:
			err = format.ErrJSONSize
		default:
			b.transcribed = longer
			err = b.addObject(longer[start:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *body) splitJSON(text []byte) error {
	text, b.quoted = b.unquote(text)
	objects, ok := b.Several(nil, text, maxEvents)
	if !ok {
		return b.Read(text) // which says what is wrong with it
	}
	if len(objects) > maxEvents {
		return errEvents
	}
	for _, object := range objects {
		if err := b.addObject(object); err != nil {
			return err
		}
	}
	return nil
}

func (b *body) addObject(text []byte) error {
	text, quoted := b.unquote(text)
	if b.eventsAt != nil {
		return b.addBatch(text)
	}
	return b.add(piece{text: text, quoted: quoted || b.quoted})
}

// unquote returns the JSON that a string holds, and else the text as it is.
func (b *body) unquote(text []byte) (_ []byte, quoted bool) {
	if b.edition == format.Latest {
		if inner := json.Unquote(text); inner != nil {
			return inner, true
		}
	}
	return text, false
}

func (b *body) add(p piece) error {
	if len(b.pieces) == maxEvents {
		return errEvents
	}
	b.pieces = append(b.pieces, p)
	return nil
}

// load fills the values from a piece.
func (b *body) load(p *piece) error {
	b.within, b.inherited = p.within, b.inherited[:0]
	if p.err != nil {
		return p.err
	}
	b.Reset()
	if p.text != nil {
		if err := b.decoding.event.read(p.text); err != nil {
			return err
		}
		for i, v := range b.decoding.event.values {
			*b.values[i] = *v
		}
	}
	if p.within != nil {
		b.inherit(p.within)
	}
	if p.text == nil { // the wrapper is the event
		b.inherited = b.inherited[:0]
	}
	return nil
}

// whole returns as JSON the record that readWhole took.
func (b *body) whole() []byte {
	if !b.namesSchema() && b.fixed == nil {
		return nil
	}
	if b.schema == nil {
		return b.content
	}
	event, _ := b.schema.AppendJSON(nil, b.content) // its picker has found it sound
	return event
}

// alone returns a piece as JSON that can be sent again by itself.
func (b *body) alone(p *piece) []byte {
	text := p.text
	if p.within != nil {
		text = b.wrapped(p)
	}
	if b.quoted && b.schema != nil { // which is that of a string
		return format.AppendString(nil, text)
	}
	return text
}

// forget lets go of the last record, and of any large buffer.
func (b *body) forget() {
	clear(b.pieces)
	b.within = nil
	b.pieces, b.inherited, b.wrappedBytes, b.quoted = b.pieces[:0], b.inherited[:0], 0, false
	if cap(b.transcribed) > keptBufferBytes {
		b.transcribed = nil
	}
}
