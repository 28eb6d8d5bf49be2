package redismove

import (
	"errors"
	"slices"

	"github.com/headcount/headcount/internal/kinds/hll"
)

// Redis keeps a HyperLogLog as a string: "HYLL", the encoding, three spare bytes and a cached count,
// then 16,384 registers of six bits, or runs of them. Its hyperloglog.c describes both.
const (
	magic                = "HYLL"
	headerBytes          = 16
	precision            = 14
	maxRank              = 64 - precision + 1
	denseBytes           = 6 << precision / 8
	sparseLimit          = 3000 // where Redis turns dense by default
	dense, sparse        = 0, 1
	valueOp, longZerosOp = 0x80, 0x40
)

type registers [1 << precision]uint8

var (
	errNotHLL  = errors.New("it is not a HyperLogLog")
	errDamaged = errors.New("the HyperLogLog is damaged")
)

func decodeHLL(value string) (*registers, error) {
	if len(value) < headerBytes || value[:len(magic)] != magic {
		return nil, errNotHLL
	}
	r, body, n := new(registers), value[headerBytes:], 0
	switch encoding := value[len(magic)]; {
	case encoding == dense && len(body) == denseBytes:
		for ; n < len(r); n++ {
			three := body[n/4*3:]
			r[n] = uint8((int(three[0]) | int(three[1])<<8 | int(three[2])<<16) >> (n % 4 * 6) & 63)
		}
	case encoding == sparse:
		for i := 0; i < len(body); i++ {
			op, rank, run := body[i], uint8(0), int(body[i]&63)+1
			if op&valueOp != 0 {
				rank, run = op>>2&31+1, int(op&3)+1
			} else if op&longZerosOp != 0 {
				i++
				if i == len(body) {
					return nil, errDamaged
				}
				run = int(op&63)<<8 + int(body[i]) + 1
			}
			if n+run > len(r) {
				return nil, errDamaged
			}
			for end := n + run; n < end; n++ {
				r[n] = rank
			}
		}
	}
	if n != len(r) || slices.Max(r[:]) > maxRank {
		return nil, errDamaged
	}
	return r, nil
}

func (r *registers) encode() []byte {
	b := append([]byte(magic), make([]byte, headerBytes-len(magic))...)
	b[len(magic)], b[headerBytes-1] = sparse, 0x80 // the cached count is stale
	for i, run := 0, 0; i < len(r); i += run {
		rank := r[i]
		for run = 1; i+run < len(r) && r[i+run] == rank && (rank == 0 || run < 4); {
			run++
		}
		switch {
		case rank > 32 || len(b) > sparseLimit:
			b[len(magic)] = dense
			return r.appendDense(b[:headerBytes])
		case rank > 0:
			b = append(b, valueOp|(rank-1)<<2|byte(run-1))
		case run > 64:
			b = append(b, longZerosOp|byte((run-1)>>8), byte(run-1))
		default:
			b = append(b, byte(run-1))
		}
	}
	return b
}

func (r *registers) appendDense(b []byte) []byte {
	for four := range slices.Chunk(r[:], 4) {
		b = append(b, four[0]|four[1]<<6, four[1]>>2|four[2]<<4, four[2]>>4|four[3]<<2)
	}
	return b
}

func (r *registers) merge(other *registers) {
	for i, rank := range other {
		r[i] = max(r[i], rank)
	}
}

// codes fills in each register's lower ranks, as nothing tells which of them were seen.
func (r *registers) codes() []uint32 {
	var highest []uint32
	for i, rank := range r {
		if rank > 0 {
			highest = append(highest, uint32(rank-1)<<precision|uint32(i))
		}
	}
	slices.Sort(highest)
	return hll.Fill(nil, highest, precision)
}

// fromCodes folds a sketch of any precision down to Redis's.
func fromCodes(codes []uint32, p uint8) *registers {
	r := new(registers)
	for _, code := range codes {
		i, rank := hll.Fold(code, p, precision)
		r[i] = max(r[i], rank)
	}
	return r
}
