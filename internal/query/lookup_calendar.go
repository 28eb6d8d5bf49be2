package query

import (
	"context"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric/ids"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/spelling"
)

func lookUpCalendar(_ context.Context, s *Service, a *asked, out rowSink) error {
	user := value[string](a, "user")
	read := func(ctx context.Context, users []string) (map[string][]calendar.Day, error) {
		return s.findDays(ctx, a, users)
	}
	days, err := s.calendars.get(a.scope(), user, len(user), read)
	if err != nil {
		return err
	}
	present := map[calendar.Day]bool{}
	for _, day := range days {
		present[day] = true
	}
	out.Start([]string{"day", "present"})
	for _, day := range a.span.Days() {
		if err := out.Add([]any{day.String(), present[day]}); err != nil {
			return err
		}
	}
	return nil
}

// whereabouts says in which rows some members may be; see internal/kinds/bitmap/members.sql.
type whereabouts struct {
	integers     map[uint64]map[string]uint64 // by word, each member's bit
	words        []uint64
	names, uuids []string
	buckets      []uint32
}

func locate(members []string) whereabouts {
	w := whereabouts{integers: map[uint64]map[string]uint64{}}
	for _, member := range members {
		var uuid [16]byte
		n, isInteger := ids.Integer(member)
		switch {
		case isInteger:
			if w.integers[n/64] == nil {
				w.integers[n/64] = map[string]uint64{}
				w.words = append(w.words, n/64)
			}
			w.integers[n/64][member] = 1 << (n % 64)
		case ids.UUID(&uuid, []byte(member)):
			w.uuids = append(w.uuids, member)
			w.buckets = append(w.buckets, ids.Bucket(uuid[:]))
		case member != "":
			w.names = append(w.names, member)
			w.buckets = append(w.buckets, ids.Bucket([]byte(member)))
		}
	}
	return w
}

// addUntidy adds the names by which a respelled revision may have some tidy members. A search compares them all with every name.
func (w *whereabouts) addUntidy(members []string, search bool) {
	for _, member := range members {
		for _, name := range spelling.Likely(member) {
			if name != member || search && name != "" {
				w.names = append(w.names, name)
				w.buckets = append(w.buckets, ids.Bucket([]byte(name)))
			}
		}
	}
}

// findDays returns each member's days, in any order and with repeats.
func (s *Service) findDays(ctx context.Context, a *asked, members []string) (map[string][]calendar.Day, error) {
	w, days, revisions := locate(members), map[string][]calendar.Day{}, a.revisions()
	if a.spellings.before > a.span.From {
		w.addUntidy(members, a.spellings.search.has(registry.IDs))
	}
	note := func(member string, f found, row int) {
		for _, r := range revisions {
			if day := calendar.Day(f.Days[row]); r.ID == f.IDs[row] && !r.endsBefore(day) {
				if r.Respelled {
					member = spelling.Respell(member)
				}
				days[member] = append(days[member], day)
			}
		}
	}

	// Schema version 3 gave any other member a row with its name, and the word 0.
	names, words := slices.Concat([]string{""}, w.names, w.uuids), slices.Concat([]uint64{0}, w.words)
	f, err := s.find(ctx, a, "words", Values{"names": names, "words": sentList{"UInt64", words}})
	for row, name := range f.Members {
		if name != "" {
			note(name, f, row)
			continue
		}
		for member, bit := range w.integers[f.Words[row]] {
			if f.Bits[row]&bit != 0 {
				note(member, f, row)
			}
		}
	}
	if err != nil || len(w.buckets) == 0 {
		return days, err
	}
	f, err = s.find(ctx, a, "packs",
		Values{"names": w.names, "uuids": sentList{"UUID", w.uuids}, "buckets": sentList{"UInt32", append(w.buckets, ids.AnyBucket)}})
	for row, member := range f.Members {
		note(member, f, row)
	}
	return days, err
}
