package dedupe

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// isRepeat is the rule as it is stated.
func isRepeat(earlier []Entry, e Entry, window int64, most int) bool {
	for _, other := range slices.Backward(earlier[max(0, len(earlier)-most):]) {
		if other.Hash == e.Hash {
			return max(other.Time-e.Time, e.Time-other.Time) <= window
		}
	}
	return false
}

func randomTrail(random *rand.Rand, length, ids int) (trail []Entry) {
	e := Entry{Position: 1}
	for range length {
		e.Hash = uint64(random.IntN(ids)) * 0x9e3779b97f4a7c15 >> random.IntN(2)
		e.Position += random.Int64N(3)
		e.Time += random.Int64N(9) - 3
		trail = append(trail, e)
	}
	return trail
}

// stretchesOf cuts a trail as rivals would, each at other records.
func stretchesOf(random *rand.Rand, trail []Entry) (all []Stretch) {
	for range 1 + random.IntN(3) {
		var s Stretch
		for _, e := range trail {
			if s.Count > 0 && e.Position > s.Last && random.IntN(20) == 0 {
				all, s = append(all, s), Stretch{}
			}
			s.Add(e)
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b Stretch) int { return cmp.Compare(b.Last, a.Last) })
	return all
}

func TestAReaderThatStartsAnywhereFollowsTheRule(t *testing.T) {
	repeats, deleted := 0, 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		most, window := 1+random.IntN(1<<random.IntN(12)), random.Int64N(2000)
		trail := randomTrail(random, 3000, 1+random.IntN(2*most))
		stored := stretchesOf(random, trail)
		start := trail[random.IntN(len(trail))].Position

		spent := Spent{Start: start - random.Int64N(20), Wanted: most}
		for _, s := range stored {
			spent.Add(s)
		}
		deleted += spent.Entries
		stored = slices.DeleteFunc(stored, func(s Stretch) bool { return s.Last < spent.Before })

		r := New(window, most)
		restoration := r.Restore(start)
		for _, s := range stored {
			if more, err := restoration.Add(s); err != nil {
				t.Fatal(err)
			} else if !more {
				break
			}
		}
		restoration.Finish()
		for i, e := range trail {
			if e.Position < start {
				continue
			}
			want := isRepeat(trail[:i], e, window, most)
			if r.Add(e.Hash, e.Time) != want {
				t.Fatalf("seed %d: entry %d is a repeat: %t", seed, i, want)
			}
			if want {
				repeats++
			}
		}
		if r.Size() > (most+pageEntries)*EntryBytes {
			t.Fatalf("%d ids take %d bytes", most, r.Size())
		}
	}
	if repeats == 0 || deleted == 0 {
		t.Fatalf("%d repeats, and %d entries deleted", repeats, deleted)
	}
}

func TestSerialsMayWrap(t *testing.T) {
	const most = 50
	trail, r := randomTrail(rand.New(rand.NewPCG(1, 0)), 2000, 80), New(1e9, most)
	for i, e := range trail {
		if i == most {
			jump := math.MaxUint32 - r.serial - 100
			r.serial += jump
			for bucket := range r.buckets {
				r.buckets[bucket].head += jump
			}
		}
		if r.Add(e.Hash, e.Time) != isRepeat(trail[:i], e, 1e9, most) {
			t.Fatal(i)
		}
	}
}

func TestAShortenedWindowIsNoticed(t *testing.T) {
	r := New(100, 2)
	for i, time := range []int64{0, 200, 210, 230} {
		r.Add(uint64(i), time)
	}
	if r.Forgotten != 1 || r.Reach != 30 {
		t.Fatalf("forgot %d, after %d ms", r.Forgotten, r.Reach)
	}
}

func TestAStretchOfAnEarlierReleaseIsRead(t *testing.T) {
	stored := Stretch{First: 5, Hashes: []byte("\x07\x00\x00\x00\x00\x00\x00\x00\x00\x04\x09\x00\x00\x00\x00\x00\x00\x00\x02\x06")}
	var got []Entry
	err := stored.each(math.MaxInt64, func(e Entry) { got = append(got, e) })
	if want := []Entry{{7, 5, 2}, {9, 6, 5}}; err != nil || !slices.Equal(got, want) {
		t.Fatal(got, err)
	}
}

func FuzzStretch(f *testing.F) {
	f.Add([]byte("12345678\x02\x04"), []byte{})
	f.Add([]byte("12345678"), []byte{2, 4})
	f.Fuzz(func(t *testing.T, hashes, steps []byte) {
		var entries, again []Entry
		var repacked Stretch
		_ = (&Stretch{Hashes: hashes, Steps: steps}).each(math.MaxInt64, func(e Entry) {
			entries = append(entries, e)
			repacked.Add(e)
		})
		if err := repacked.each(math.MaxInt64, func(e Entry) { again = append(again, e) }); err != nil || !slices.Equal(entries, again) {
			t.Fatal(err, entries, again)
		}
	})
}
