package tsv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/headcount/headcount/internal/format"
)

type picker struct {
	schema  *schema
	targets []target
	wanted  []int    // the columns that any path reads, in order
	cells   [][]byte // by column; only the wanted ones are set
	longest int      // the longest line that cannot pass the limit on its JSON
}

// target is one path.
type target struct {
	columns []int // the first that is present wins
	leadsOn bool
	value   *format.Value
}

// NewPicker returns a picker that allocates only to mend a cell that is not UTF-8, or to refuse a line.
func (s *schema) NewPicker(paths []format.Path, values []*format.Value) format.Picker {
	p := &picker{schema: s, cells: make([][]byte, len(s.columns))}
	for i, path := range paths {
		columns := s.matches(path[0])
		p.targets = append(p.targets, target{columns: columns, leadsOn: len(path) > 1, value: values[i]})
		p.wanted = append(p.wanted, columns...)
	}
	slices.Sort(p.wanted)
	p.wanted = slices.Compact(p.wanted)

	room := format.MaxJSONBytes - len("{}")
	for _, key := range s.keys {
		room -= len(key) + len(`"",`)
	}
	p.longest = room / len(`\u0000`)
	return p
}

func (p *picker) Pick(line []byte) error {
	if err := p.schema.checkWidth(line); err != nil {
		return err
	}
	if len(line) > p.longest {
		return format.ErrIndirect
	}
	p.split(line)
	for _, t := range p.targets {
		cell := p.firstPresent(t.columns)
		switch {
		case cell == nil:
		case !t.leadsOn:
			*t.value = format.Value{Text: format.Valid(cell), Type: format.String}
		case format.MayHoldObject(cell):
			return format.ErrIndirect
		}
	}
	return nil
}

func (p *picker) split(line []byte) {
	next := 0
	for _, column := range p.wanted {
		line = skipCells(line, column-next)
		p.cells[column], line, _ = bytes.Cut(line, tab)
		next = column + 1
	}
}

func (p *picker) firstPresent(columns []int) []byte {
	for _, column := range columns {
		if !absent(p.cells[column]) {
			return p.cells[column]
		}
	}
	return nil
}

// skipCells returns what follows the nth tab, which the line must have.
// Most cells of a wide line are short or empty, so counting tabs eight bytes at a time beats searching for each.
func skipCells(line []byte, n int) []byte {
	for len(line) >= 8 {
		tabs := tabsIn(binary.LittleEndian.Uint64(line))
		if tabs >= n {
			break
		}
		n -= tabs
		line = line[8:]
	}
	for n > 0 {
		if line[0] == '\t' {
			n--
		}
		line = line[1:]
	}
	return line
}

// tabsIn turns each tab into a zero, and then sets the top bit of every byte that is not zero.
func tabsIn(word uint64) int {
	const ones = 0x0101010101010101
	const low = 0x7f * ones
	word ^= '\t' * ones
	others := (word&low + low) | word
	return bits.OnesCount64(^(others | low))
}
