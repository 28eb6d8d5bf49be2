package dedupe

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Trail names the entries that one way of reading ids finds in one partition.
type Trail struct {
	Method, Source uint64
	Partition      int32
}

// Stretch is all the entries of a trail from one position to another. Those of rival writers overlap, and agree where they do.
type Stretch struct {
	Trail
	First, Last int64
	Count       int
	// Hashes has each entry's, and Steps its steps in position and in time as varints. They lie apart as only the steps compress.
	// A row of release 0.2.0 has no Steps, and each entry's follow its hash.
	Hashes, Steps []byte

	time int64 // of the last entry
}

// Add takes the next entry.
func (s *Stretch) Add(e Entry) {
	if s.Count == 0 {
		s.First, s.Last = e.Position, e.Position
	}
	s.Hashes = binary.LittleEndian.AppendUint64(s.Hashes, e.Hash)
	s.Steps = binary.AppendVarint(s.Steps, e.Position-s.Last)
	s.Steps = binary.AppendVarint(s.Steps, e.Time-s.time)
	s.Last, s.time = e.Position, e.Time
	s.Count++
}

// Next returns an empty stretch of the same trail. It has room for as many entries, as growing would copy it many times.
func (s *Stretch) Next() Stretch {
	return Stretch{Trail: s.Trail, Hashes: make([]byte, 0, len(s.Hashes)*9/8), Steps: make([]byte, 0, len(s.Steps)*9/8)}
}

var errPacked = errors.New("a stored row of event ids is malformed")

// each passes on the entries before a position.
func (s *Stretch) each(before int64, use func(Entry)) error {
	e := Entry{Position: s.First}
	hashes, steps := s.Hashes, new(s.Steps)
	if len(s.Steps) == 0 {
		steps = &hashes
	}
	for len(hashes) > 0 {
		if len(hashes) < 8 {
			return errPacked
		}
		e.Hash, hashes = binary.LittleEndian.Uint64(hashes), hashes[8:]
		for _, number := range [...]*int64{&e.Position, &e.Time} {
			step, size := binary.Varint(*steps)
			if size <= 0 {
				return errPacked
			}
			*number, *steps = *number+step, (*steps)[size:]
		}
		if e.Position >= before {
			break
		}
		use(e)
	}
	return nil
}

// Restoration gathers the last entries before a position, from stretches that come in falling order of Last.
type Restoration struct {
	into   *Recent
	before int64 // the entries from here on are in hand, or not wanted
	count  int
	parts  []part
}

type part struct {
	Stretch
	before int64
}

// Restore starts to fill a Recent that is empty.
func (r *Recent) Restore(before int64) *Restoration { return &Restoration{into: r, before: before} }

// Add keeps a stretch, and reports whether more are wanted.
func (r *Restoration) Add(s Stretch) (more bool, err error) {
	if s.First < r.before {
		err = s.each(r.before, func(Entry) { r.count++ })
		r.parts = append(r.parts, part{s, r.before})
		r.before = s.First
	}
	return r.count < r.into.most, err
}

// Finish fills the Recent.
func (r *Restoration) Finish() {
	for _, p := range slices.Backward(r.parts) {
		_ = p.each(p.before, func(e Entry) { r.into.Add(e.Hash, e.Time) }) // Add has read it
	}
	r.into.Forgotten = 0
}

// Spent finds the stretches that no reader needs any more. They come without their entries, in falling order of Last.
type Spent struct {
	// Start is the position of the log's first record. So many entries before it are kept as a reader that starts there wants.
	Start  int64
	Wanted int

	// Before, unless 0, says that the stretches which end before it are spent. They have Entries in all.
	Before  int64
	Entries int
}

// Add counts only the stretches that overlap none that it has counted, so it errs on the side of keeping.
func (f *Spent) Add(s Stretch) {
	switch {
	case s.Last >= f.Start:
	case f.Wanted > 0:
		f.Wanted -= s.Count
		f.Start = s.First
	default:
		f.Before = f.Start
		f.Entries += s.Count
	}
}
