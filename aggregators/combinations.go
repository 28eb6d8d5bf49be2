package aggregators

import "unsafe"

// combination is what a day knows of one. An event needs all of it, so it lies together.
type combination struct {
	number   uint64 // 0 marks a free place
	labelled bool   // a restored one is not, as its row of labels may not be durable yet
	totals   totalNotes
}

// totalNotes spare the inner windows the search for a combination's totals. See Event.TotalNote.
type totalNotes struct {
	site, period        uint32 // for which they hold
	inSummary, inPeriod uint32
}

// heed forgets what was noted for another site or period.
func (n *totalNotes) heed(site, period uint32) {
	if n.site != site {
		*n = totalNotes{site: site}
	}
	if n.period != period {
		n.period, n.inPeriod = period, 0
	}
}

// combinations is an open-addressed table. A map would hash their numbers again, and could not give a pointer.
type combinations struct {
	places []combination
	count  int
}

// place returns a number's, which is free if it is not known. It is valid until the next add.
func (t *combinations) place(number uint64) *combination {
	if t.places == nil {
		t.places = make([]combination, 4)
	}
	for i := number ^ number>>32; ; i++ {
		if c := &t.places[i&uint64(len(t.places)-1)]; c.number == number || c.number == 0 {
			return c
		}
	}
}

// add takes a number that is not known.
func (t *combinations) add(number uint64) *combination {
	t.count++
	if old := t.places; t.count > len(old)*3/4 {
		t.places = make([]combination, max(4, 2*len(old)))
		for _, c := range old {
			if c.number != 0 {
				*t.place(c.number) = c
			}
		}
	}
	c := t.place(number)
	c.number = number
	return c
}

func (t *combinations) forgetTotals() {
	for i := range t.places {
		t.places[i].totals = totalNotes{}
	}
}

func (t *combinations) size() int { return len(t.places) * int(unsafe.Sizeof(combination{})) }
