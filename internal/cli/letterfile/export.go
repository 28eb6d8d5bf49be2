package letterfile

import (
	"bufio"
	"context"
	"io"
	"time"

	"github.com/headcount/headcount/internal/format/wire"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/query"
)

// Exported counts what Export wrote.
type Exported struct {
	Letters int
	Undated int // those whose record's time was not kept, which have the time of their rejection instead
}

// Export writes the dead letters that can still be counted, and whose reason contains some text.
func Export(ctx context.Context, db *query.DB, reason string, to io.Writer) (n Exported, _ error) {
	out := bufio.NewWriterSize(to, 256<<10)
	err := db.OpenLetters(ctx, reason, func(l *query.Letter) error {
		n.Letters++
		if l.RecordTime == nil {
			n.Undated++
		}
		from, err := originOf(l)
		if err != nil {
			return err
		}
		text, err := line(from, l.Payload)
		if err != nil {
			return err
		}
		_, err = out.Write(append(text, '\n'))
		return err
	})
	if err != nil {
		return n, err
	}
	return n, out.Flush()
}

func originOf(l *query.Letter) (origin, error) {
	from := origin{Reason: l.Reason, Metrics: l.Metrics, Topic: l.Topic, Partition: l.Partition, Offset: l.Offset,
		Time: l.RejectedAt, Key: blob(l.Key), Frame: []byte(l.Frame), Letter: new(resend.Letter)}
	if l.RecordTime != nil {
		from.Time = *l.RecordTime
	}
	for name, value := range wire.Headers([]byte(l.Headers)) {
		switch {
		case resend.CarriesOriginal(string(name)):
		case string(name) != resend.HeaderName:
			from.Headers = append(from.Headers, header{blob(name), blob(value)})
		default: // it is a copy already, and keeps the original's day
			if earlier, err := resend.Parse(value); err == nil {
				from.Time = time.UnixMilli(earlier.Time)
			}
		}
	}
	const lastYear = 9999 // that JSON's times have
	if from.Time.Year() > lastYear {
		from.Time = l.RejectedAt
	}
	from.Time = from.Time.UTC()
	err := from.Letter.UnmarshalText([]byte(l.Letter))
	from.Original = (*sealed)(originalOf(l, *from.Letter))
	return from, err
}
