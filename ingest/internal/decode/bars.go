package decode

import (
	"errors"
	"fmt"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/json"
	"github.com/headcount/headcount/internal/format/schema"
)

// barred is a metric that rejects a record whole, whatever the others make of it.
type barred struct {
	metric int
	why    error
}

// opened is a schema of a Schema Registry, with the message that a record chose of it.
type opened struct {
	compiled *schema.Compiled
	schema   format.Schema
}

// barsNone reports whether all the metrics may read the last record, which names a schema.
func (d *reader) barsNone() bool {
	return len(d.firstReaders)+len(d.decoder.hints.UnknownTo) == 0 && len(d.readingEncrypted()) == 0
}

var errQuoted = fmt.Errorf("%w%s", json.ErrNotObject, updateHint)

// bar rejects the record for the metrics that may not read it as the others do. It returns why none can, if that is so.
func (d *reader) bar(r *Record, splitErr error) error {
	reject := func(metrics []int, err error) {
		for _, i := range metrics {
			if m := &d.metrics[i]; m.reader == d {
				d.reject(i, err)
				m.barredAt = d.records
			}
		}
	}
	if err := d.body.checkText(r, splitErr); err != nil && splitErr != nil {
		return err
	} else if err != nil { // an earlier reader takes what lines it can make out
		reject(d.laterReaders, err)
	}
	if d.body.quoted {
		reject(d.earlierReaders, errQuoted)
	}
	if len(d.firstReaders) > 0 {
		err := d.body.Read(r.Value) // as they take only one JSON object
		if splitErr == nil || errors.Is(splitErr, errNoRegistry) {
			err = fmt.Errorf("%w%s", err, updateHint)
		}
		reject(d.firstReaders, err)
	}
	if name, named := schema.NameOf(r.Value, d.body.header); named && d.body.registered && len(d.decoder.hints.UnknownTo) > 0 {
		reject(d.decoder.hints.UnknownTo, d.advise(r, schema.ErrUnknown(name)))
	}
	for _, each := range d.readingEncrypted() {
		reject([]int{each.metric}, each.why)
	}
	return splitErr
}

// readingEncrypted lists the metrics that would read ciphertext in the last record. The former edition does, as its stored rows have.
func (d *reader) readingEncrypted() []barred {
	b := &d.body
	if !b.compiled.Encrypts() || b.edition == format.Former {
		return nil
	}
	key := opened{b.compiled, b.schema}
	if known, found := d.encrypted[key]; found {
		return known
	}
	if d.encrypted == nil || len(d.encrypted) > maxDecodings {
		d.encrypted = map[opened][]barred{}
	}
	var all []barred
	for i := range d.metrics {
		if err := b.compiled.CheckPlain(b.schema, d.metrics[i].paths); err != nil && d.metrics[i].reader == d {
			all = append(all, barred{i, fmt.Errorf("%w, and headcount cannot decrypt", err)})
		}
	}
	d.encrypted[key] = all
	return all
}

// advise adds the remedy to the fault of a record whose schema other settings, or the latest reader, would know.
func (d *reader) advise(r *Record, err error) error {
	b := &d.body
	if err == nil || b.fixed != nil {
		return err
	}
	_, inHeader := schema.NameOf(nil, schema.Header(r.Headers))
	latest := d.decoder.hints.Schema.In(format.Latest)
	compilesNow := b.compiled != nil && b.compiled.Fault() != nil && latest != nil && latest.Fault() == nil
	switch {
	case b.edition == format.Former && (inHeader || compilesNow):
		return fmt.Errorf("%w%s", err, updateHint)
	case !b.registered && inHeader && errors.Is(err, json.ErrNotObject):
		return errNoRegistry
	}
	return err
}
