package registry

import (
	"cmp"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// Revision is one definition of a metric. Its JSON is what the registry stores.
type Revision struct {
	ID uint64 `json:"-"`
	// History is the id of the metric's first revision.
	History uint64 `json:"history"`
	// Update orders revisions. Those that share a number go live together, so that a view of two metrics changes at once.
	Update uint64       `json:"update"`
	Text   string       `json:"definition"` // the Definition, as this release stores it
	From   calendar.Day `json:"from"`       // always 0 for a kind with no days
	// Rebuild says that it replaces the earlier revisions. Otherwise a kind with no days adds to them.
	Rebuild bool `json:"rebuild"`
	// Rules is the name under which the registry has its ignore rules, if it has any.
	Rules string `json:"rules,omitempty"`
	// Closed is the metric's first open day when the revision was made. For a kind with no days it is the last of all.
	Closed calendar.Day `json:"closed,omitempty"`
	// MaxIDs has, by source, what was chosen for dedupe.max_ids where its definition leaves that open. Any other source has its own choice.
	MaxIDs map[uint64]int `json:"max_ids,omitempty"`
	// Forced says that it goes live even if records expire before it has read them.
	Forced bool   `json:"forced,omitempty"`
	Nonce  string `json:"nonce"` // so that two commands never share an id
	// Untidy says where the earlier revisions had names that this one spells otherwise. Only there do questions search for them.
	Untidy []Names `json:"untidy,omitempty"`

	// Definition has no name. Unreadable, unless nil, says why it is not whole.
	Definition metric.Definition `json:"-"`
	Unreadable error             `json:"-"`

	Live bool `json:"-"`
	// Failure says why it will not go live. Should a rival have found otherwise, Live wins.
	Failure string `json:"-"`
}

// RevisionOf returns one that has only a definition.
func RevisionOf(m metric.Definition) Revision { return Revision{Text: m.Stored(), Definition: m} }

func (r *Revision) parse(zones metric.StoredZones) {
	r.Definition, r.Unreadable = metric.Parse(r.Text, zones)
	r.Text = r.Definition.SiteTimezones.NameIn(r.Text)
}

// IsGarbled reports whether not even the revision's kind could be read.
func (r *Revision) IsGarbled() bool { return r.Unreadable != nil && r.Definition.Kind == "" }

// Defines reports whether the revision has the definition of some settings, whatever it has for what they leave open.
func (r *Revision) Defines(m metric.Definition) bool {
	m.Inherit(&r.Definition)
	return r.Text == m.Stored()
}

// Places is where a source's partitions stood when a revision was made. Each list has a position for each partition.
type Places struct {
	Starts []int64 // of the earliest records that Kafka held
	Needs  []int64 // of the first records that were counted on the revision's days
	Ends   []int64
}

// At returns a partition's entry, or 0 for a partition that was added since.
func At(positions []int64, partition int32) int64 {
	if int(partition) < len(positions) {
		return positions[partition]
	}
	return 0
}

// History is a metric's revisions, oldest first. The first is always live.
type History struct {
	Name      string
	Revisions []Revision
	// Closed and Sealed are the first days that retention has not closed, and not sealed.
	Closed, Sealed calendar.Day
}

// ID stays the same through every update and rebuild.
func (h *History) ID() uint64 { return h.Revisions[0].ID }

// Add puts a revision in its place.
func (h *History) Add(r Revision) {
	h.Revisions = append(h.Revisions, r)
	slices.SortFunc(h.Revisions, compare)
}

func compare(a, b Revision) int {
	return cmp.Or(cmp.Compare(a.Update, b.Update), cmp.Compare(a.ID, b.ID))
}

// after lists the revisions that are newer than one.
func (h *History) after(r Revision) []Revision {
	i, _ := slices.BinarySearchFunc(h.Revisions, r, compare)
	return h.Revisions[i+1:]
}

func (h *History) last(wanted func(Revision) bool) Revision {
	for _, r := range slices.Backward(h.Revisions) {
		if wanted(r) {
			return r
		}
	}
	return h.Revisions[0]
}

// Current is the newest live revision.
func (h *History) Current() Revision { return h.last(func(r Revision) bool { return r.Live }) }

// LiveIDs lists the live revisions, oldest first.
func (h *History) LiveIDs() (ids []uint64) {
	for _, r := range h.Revisions {
		if r.Live {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// Latest is the newest revision that is live, or on its way there.
func (h *History) Latest() Revision {
	return h.last(func(r Revision) bool { return r.Live || r.Failure == "" })
}

// Days returns the days that no newer live revision has taken from one, if there are any.
func (h *History) Days(r Revision) (days calendar.Span, some bool) {
	days = calendar.Span{From: r.From, To: calendar.Last}
	for _, newer := range h.after(r) {
		if !newer.Live {
			continue
		}
		if newer.From <= r.From {
			return calendar.Span{}, false
		}
		days.To = min(days.To, newer.From-1)
	}
	return days, true
}

// Replaced reports whether a rebuild has taken the revision's place, so that nothing of it will ever be shown.
func (h *History) Replaced(r Revision) bool {
	return slices.ContainsFunc(h.after(r), func(newer Revision) bool { return newer.Live && newer.Rebuild })
}

// Pending reports whether workers should bring the revision to life. They need not, if a newer one will do all that it would.
func (h *History) Pending(r Revision) bool {
	covers := func(newer Revision) bool {
		return (newer.Live || newer.Failure == "") && newer.From <= r.From && (newer.Rebuild || !r.Rebuild)
	}
	return !r.Live && r.Failure == "" && !slices.ContainsFunc(h.after(r), covers)
}

// Claimed returns the Days of a revision that is live or pending. Any other has none.
func (h *History) Claimed(r Revision) (days calendar.Span, some bool) {
	if !r.Live && !h.Pending(r) {
		return calendar.Span{}, false
	}
	return h.Days(r)
}

// Counted returns the days whose events workers pass to a revision, if there are any.
func (h *History) Counted(r Revision) (days calendar.Span, some bool) {
	days, some = h.Claimed(r)
	if !some || days.To < h.Closed {
		return calendar.Span{}, false
	}
	// Those before it are counted no more, so it is the one to reject their events as past retention.
	if r.Live && days.From <= h.Closed {
		days.From = 0
	}
	return days, true
}

// Owner returns the live revision that has a day.
func (h *History) Owner(day calendar.Day) Revision {
	return h.last(func(r Revision) bool { return r.Live && r.From <= day })
}
