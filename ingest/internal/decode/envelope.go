package decode

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/json"
	"github.com/headcount/headcount/internal/format/wire"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/spelling"
)

// envelope reads the paths that start in a record's key, topic or headers, whatever the format of its value.
type envelope struct {
	own, headers         json.Pieces
	usesOwn, usesHeaders bool
	values               []*format.Value // of both
}

// bind returns the value of each path. Those that lead into the record's value are the body's to fill.
func (e *envelope) bind(paths []string, b *body) map[string]*format.Value {
	var inBody, inOwn, inHeaders []string
	values := map[string]*format.Value{}
	for _, path := range paths {
		switch {
		case spelling.InValue(path):
			inBody = append(inBody, path)
		case strings.HasPrefix(path, spelling.HeaderPrefix):
			inHeaders = append(inHeaders, path)
		case slices.Contains([]string{spelling.KeyPath, spelling.TopicPath}, spelling.Path(path)[0]):
			inOwn = append(inOwn, path)
		default:
			values[path] = new(format.Value) // no record has it
		}
	}
	bindPaths(b.bind, inBody, values)
	bindPaths(e.own.Bind, inOwn, values)
	bindPaths(e.headers.Bind, inHeaders, values)
	for _, path := range slices.Concat(inOwn, inHeaders) {
		e.values = append(e.values, values[path])
	}
	e.usesOwn, e.usesHeaders = len(inOwn) > 0, len(inHeaders) > 0
	return values
}

func bindPaths(bind func([]format.Path) []*format.Value, paths []string, into map[string]*format.Value) {
	split := make([]format.Path, len(paths))
	for i, path := range paths {
		split[i] = spelling.Path(strings.TrimPrefix(path, spelling.HeaderPrefix))
	}
	for i, value := range bind(split) {
		into[paths[i]] = value
	}
}

func (e *envelope) size() (bytes int) {
	for _, v := range e.values {
		bytes += len(v.Text)
	}
	return bytes
}

var keyName, topicName = []byte(spelling.KeyPath), []byte(spelling.TopicPath)

func (e *envelope) read(r *Record) {
	if e.usesOwn {
		e.own.Reset()
		e.own.Set(keyName, r.Key)
		e.own.Set(topicName, unsafe.Slice(unsafe.StringData(r.Topic), len(r.Topic)))
	}
	if e.usesHeaders {
		e.headers.Reset()
		// Of several with one name the last wins, as in Kafka's own client.
		for name, content := range wire.Headers(r.Headers) {
			e.headers.Set(name, content)
		}
	}
}

func findResend(headers []byte) (*resend.Header, error) {
	for name, content := range wire.Headers(headers) {
		if string(name) == resend.HeaderName {
			return resend.Parse(content)
		}
	}
	return nil, nil
}

func hasHeader(headers []byte, wanted string) bool {
	for name := range wire.Headers(headers) {
		if string(name) == wanted {
			return true
		}
	}
	return false
}
