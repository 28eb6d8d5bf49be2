package avro

import "math/rand/v2"

var richSchemas = []string{
	flatSchema,
	`{"type":"record","name":"Scalars","fields":[
		{"name":"a","type":["null","boolean","int","float","double","string"]},
		{"name":"b","type":"bytes"},
		{"name":"c","type":{"type":"fixed","name":"F","size":3}},
		{"name":"d","type":` + price + `},
		{"name":"e","type":["null",` + fixedCost + `]},
		{"name":"f","type":` + fixedUUID + `},
		{"name":"g","type":{"type":"long","logicalType":"timestamp-micros"}},
		{"name":"h","type":{"type":"long","logicalType":"timestamp-nanos"}},
		{"name":"i","type":{"type":"long","logicalType":"local-timestamp-millis"}},
		{"name":"j","type":{"type":"int","logicalType":"date"}},
		{"name":"k","type":{"type":"int","logicalType":"time-millis"}}]}`,
	`{"type":"record","name":"Tree","namespace":"a.b","fields":[
		{"name":"id","type":"long"},
		{"name":"ID","type":["string","null"],"default":"x"},
		{"name":"next","type":["null","Tree"]},
		{"name":"m","type":{"type":"map","values":["null","string","bytes","Tree",` + tags + `]}},
		{"name":"list","type":{"type":"array","items":["double",` + enum + `,` + longs + `]}}]}`,
	`{"type":"map","values":{"type":"map","values":["null","long","string"]}}`,
}

// randomRecords returns sound records, which are the same in every run.
func randomRecords(s *schema, count int) [][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([][]byte, count)
	for i := range records {
		records[i] = randomValue(random, s.root, 0)
	}
	return records
}

func randomValue(random *rand.Rand, n *node, depth int) (b []byte) {
	words := []string{"a", "A", "b", "B", "é", "", "0x00", "\xff", "string", "7", `{"a":1}`}
	word := func() []byte { return wire(words[random.IntN(len(words))]) }
	switch n.kind {
	case kindBoolean:
		return wire(random.IntN(2) == 0)
	case kindInt:
		return wire(int(int32(random.Uint32()) >> random.IntN(32)))
	case kindLong:
		return wire(int(random.Uint64()) >> random.IntN(64))
	case kindFloat:
		return wire(random.Uint32())
	case kindDouble:
		return wire(random.Uint64())
	case kindString, kindBytes:
		return word()
	case kindFixed:
		return wire(random.Uint64(), random.Uint64())[:n.size]
	case kindEnum:
		return wire(random.IntN(len(n.symbols)))
	case kindUnion:
		i := random.IntN(len(n.branches))
		if depth > 4 {
			i = 0
		}
		return append(wire(i), randomValue(random, n.branches[i], depth)...)
	case kindRecord:
		for _, f := range n.fields {
			b = append(b, randomValue(random, f.node, depth+1)...)
		}
	case kindArray, kindMap:
		for range random.IntN(5) {
			item := randomValue(random, n.item, depth+1)
			if n.kind == kindMap {
				item = append(word(), item...)
			}
			headers := [][]byte{wire(1), wire(-1, len(item))}
			b = append(append(b, headers[random.IntN(2)]...), item...)
		}
		b = append(b, 0)
	}
	return b
}
