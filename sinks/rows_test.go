package sinks

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

func TestRepeatsAndOrderChangeNoView(t *testing.T) {
	once, messy := newRig(t, testrig.ClickHouse(t)), newRig(t, testrig.ClickHouse(t))
	random := rand.New(rand.NewPCG(1, 2))
	var changes []Change
	for _, def := range []metric.Definition{
		{Name: "views", Kind: "zset"}, {Name: "likes", Kind: "zset"}, {Name: "attendance", Kind: "bitmap"},
		{Name: "visitors", Kind: "hll", Precision: 14, AuditSample: 1}, {Name: "followers", Kind: "set"}, {Name: "online", Kind: "set"},
		{Name: "comments", Kind: "list"},
	} {
		w := aggregators.NewWindows(&def, 100, nil)
		for i := range 600 {
			must(t, w.Add(&metric.Event{
				Position: int64(i), Day: uint16(feb1 + random.IntN(3)), Amount: 1, Remove: def.Name != "views" && i > 400,
				Time: int64(random.IntN(3)), Text: fmt.Append(nil, i),
				Key: fmt.Append(nil, random.IntN(5)), Member: fmt.Appendf(nil, "%03d", random.IntN(300)),
			}))
			if i%200 == 199 {
				changes = append(changes, Change{once.streams[def.Name], w.Snapshot()})
			}
		}
	}
	letters := []DeadLetter{{Source: 1, Topic: "events", Position: 1<<offsetBits | 7, Metrics: []uint64{once.streams["likes"].Metric},
		Reason: "no item", Payload: "{}"}}
	must(t, once.WriteRows(t.Context(), changes))
	must(t, once.WriteDeadLetters(t.Context(), letters))
	once.expect("SELECT sum(pv) FROM uv_daily WHERE page = ''", "[[600]]")
	once.expect("SELECT offset, reason FROM dead_letters", "[[7 no item]]")

	testrig.Exec(t, messy.dsn, "SYSTEM STOP MERGES scores")
	for range 2 {
		for _, i := range random.Perm(len(changes)) {
			must(t, messy.WriteRows(t.Context(), changes[i:i+1]))
			if i%5 == 0 {
				messy.rollUp()
			}
		}
		must(t, messy.WriteDeadLetters(t.Context(), letters))
	}
	once.rollUp()
	messy.rollUp()
	for view, columns := range contract {
		sql := "SELECT " + strings.ReplaceAll(columns, " ", ", ") + " FROM " + view + " ORDER BY ALL"
		want := once.ask(sql)
		if want == "[]" {
			t.Errorf("%s is empty", view)
		}
		messy.expect(sql, want)
	}
}

func TestProtocols(t *testing.T) {
	server, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{})
	must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	for protocol, dsn := range map[string]string{"native": server.DSN("native"), "http": "http://" + server.HTTP + "/web"} {
		t.Run(protocol, func(t *testing.T) {
			r := newRig(t, dsn)
			for name, test := range map[string]func(*rig){
				"scores": scoresRoundTrip, "blocks": manyBlocks, "months": manyMonths, "progress": progressRoundTrip,
			} {
				t.Run(name, func(t *testing.T) { test(&rig{r.Store, t, dsn, r.streams}) })
			}
		})
	}
}

func scoresRoundTrip(r *rig) {
	stream, days := Stream{Metric: 1<<64 - 1, Source: 1 << 63, Partition: 3}, []uint16{0, feb1, 65535}
	keys := []string{"", "\x00\xff", `"`, "$1", "'", "?", "@x", `\`, `\'`, "{a:String}"}
	slices.Sort(keys)
	var want, got []*aggregators.Row
	for _, day := range days {
		for i, key := range keys {
			want = append(want, &aggregators.Row{Day: day, Site: key, Key: key, Score: int64(i - 1), Position: 1<<60 + int64(i)})
		}
	}
	r.write(stream, aggregators.Scores, want...)
	r.write(Stream{stream.Metric, stream.Source, 4}, aggregators.Scores, want[0])

	// Neither query may outgrow max_query_size, with as many streams as a worker asks for, and ids of the greatest length.
	others, windows := []Stream{}, map[int32][]uint16{}
	for i := range int32(5000) {
		others = append(others, Stream{math.MaxUint64, math.MaxUint64, math.MaxInt32 - i})
		windows[math.MaxInt32-i] = []uint16{uint16(math.MaxUint16 - i)}
	}
	must(r.t, r.ReadStreams(r.t.Context(), stream.Metric, stream.Source, []aggregators.Shape{aggregators.Scores}, windows,
		func(partition int32, _ *aggregators.Row) {
			r.t.Errorf("read a row of the empty partition %d", partition)
		}))
	stored, err := r.StoredDays(r.t.Context(), append(others, stream))
	must(r.t, err)
	if n := len(keys); !reflect.DeepEqual(stored, map[Stream]map[uint16]int{stream: {0: n, feb1: n, 65535: n}}) {
		r.t.Errorf("stored days: %v", stored)
	}
	for _, some := range [][]uint16{days[:1], days[1:]} {
		must(r.t, r.ReadScores(r.t.Context(), stream, some, func(row *aggregators.Row) { got = append(got, new(*row)) }))
	}
	slices.SortFunc(got, func(a, b *aggregators.Row) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Key, b.Key)) })
	if !reflect.DeepEqual(got, want) {
		r.t.Errorf("read %d rows that differ from the %d written", len(got), len(want))
	}
}

// The rows fill more blocks than one HTTP insert takes.
func manyBlocks(r *rig) {
	const n = 5 * blockBytes / 4000
	var rows []*aggregators.Row
	for i := range n {
		rows = append(rows, &aggregators.Row{
			Key: strconv.Itoa(i) + strings.Repeat(" ", 4000), Score: int64(i), Word: uint64(i), Bits: 1, Precision: 14,
			Codes: []uint32{uint32(i)},
		})
	}
	for shape, c := range map[aggregators.Shape][2]string{
		aggregators.Scores: {"scores", "score"}, aggregators.Sketches: {"sketches", "arraySum(bitmapToArray(codes))"},
		aggregators.Bitmaps: {"bitmaps", "word"},
	} {
		r.write(Stream{Metric: 2}, shape, rows...)
		r.expect("SELECT count(), countIf(toString("+c[1]+") = trimRight(key)) FROM "+c[0]+" WHERE metric_id = 2",
			fmt.Sprintf("[[%d %[1]d]]", n))
	}
}

func manyMonths(r *rig) {
	var rows []*aggregators.Row
	for month := range 110 {
		rows = append(rows, &aggregators.Row{Day: uint16(31 * month), Key: "a", Score: 1})
	}
	r.write(r.streams["likes"], aggregators.Scores, rows...)
	r.expect("SELECT uniqExact(toYYYYMM(day)), sum(score) FROM likes_daily", "[[110 110]]")
}

func progressRoundTrip(r *rig) {
	ctx, stream := r.t.Context(), r.streams["views"]
	want := Checkpoint{Stream: stream, Position: 9, LeaderEpoch: -1, TopicID: "id", Tally: Tally{4, 3, 2}}
	must(r.t, r.WriteCheckpoints(ctx, []Checkpoint{want}))
	must(r.t, r.WriteCheckpoints(ctx, []Checkpoint{{Stream: stream, Position: 8}}))
	all, err := r.Checkpoints(ctx)
	must(r.t, err)
	got := all[stream]
	got.WrittenAt = (time.Time{})
	if got != want {
		r.t.Errorf("got %+v, want %+v", got, want)
	}

	must(r.t, r.WriteGaps(ctx, []Gap{{stream, "events", 5, 2}, {stream, "events", 5, 3}}))
	r.expect("SELECT topic, first_offset, records, metrics FROM gaps", "[[events 5 3 [views]]]")

	source, before := Source{ID: 1<<64 - 1, TopicID: "id", Cuts: []Cut{{-1, 0}}}, r.registry()
	must(r.t, r.Bind(ctx, before, "events", source))
	if after := r.registry(); !reflect.DeepEqual(after.Sources["events"], source) || after.Version == before.Version {
		r.t.Errorf("the registry went from %+v to %+v", before, after)
	}
}
