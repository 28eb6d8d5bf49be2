package sinks_test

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
	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestRepeatsAndOrderChangeNoView(t *testing.T) {
	once, messy := inprocess.New(t).DefineDefaults(), inprocess.Own(t).DefineDefaults()
	random := rand.New(rand.NewPCG(1, 2))
	var changes []sinks.Change
	for _, def := range []metric.Definition{
		{Name: "views", Kind: "zset"}, {Name: "likes", Kind: "zset"}, {Name: "attendance", Kind: "bitmap"},
		{Name: "visitors", Kind: "hll", Precision: 14, AuditSample: 1}, {Name: "followers", Kind: "set"}, {Name: "online", Kind: "set"},
		{Name: "comments", Kind: "list"},
	} {
		w := aggregators.NewWindows(&def, 100, nil)
		for i := range 600 {
			once.Must(w.Add(&metric.Event{
				Position: int64(i), Day: uint16(feb1 + random.IntN(3)), Amount: 1, Remove: def.Name != "views" && i > 400,
				Time: int64(random.IntN(3)), Text: fmt.Append(nil, i),
				Key: fmt.Append(nil, random.IntN(5)), Member: fmt.Appendf(nil, "%03d", random.IntN(300)),
			}))
			if i%200 == 199 {
				changes = append(changes, sinks.Change{Stream: once.Stream(def.Name), Rows: w.Snapshot()})
			}
		}
	}
	letter := letters.Letter{Source: 1, Topic: "events", Position: 1<<sinks.OffsetBits | 7, Metrics: []uint64{once.Stream("likes").Metric},
		Reason: "no item", Payload: "{}"}
	once.Must(once.DB.WriteRows(t.Context(), &sinks.Pending{Changes: changes}))
	once.Must(letters.Write(t.Context(), once.DB, &[]letters.Letter{letter}))
	once.Expect("SELECT sum(pv) FROM uv_daily WHERE page = ''", "[[600]]")
	once.Expect("SELECT offset, reason FROM dead_letters", "[[7 no item]]")

	messy.Exec("SYSTEM STOP MERGES scores")
	for range 2 {
		for _, i := range random.Perm(len(changes)) {
			messy.Store(changes[i].Stream, changes[i].Rows)
			if i%5 == 0 {
				messy.RollUp(0)
			}
		}
		messy.Must(letters.Write(t.Context(), messy.DB, &[]letters.Letter{letter}))
	}
	once.RollUp(0)
	messy.RollUp(0)
	for view, columns := range contract {
		sql := "SELECT " + strings.ReplaceAll(columns, " ", ", ") + " FROM " + view + " ORDER BY ALL"
		want := once.Ask(sql)
		if want == "[]" {
			t.Errorf("%s is empty", view)
		}
		messy.Expect(sql, want)
	}
}

func TestProtocols(t *testing.T) {
	server, err := stack.StartClickHouse(t.Context(), stack.ClickHouseOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	for protocol, dsn := range map[string]string{"native": server.DSN("native"), "http": "http://" + server.HTTP + "/web"} {
		t.Run(protocol, func(t *testing.T) {
			inprocess.On(t, dsn).Migrate().DefineDefaults()
			for name, test := range map[string]func(*inprocess.Site){
				"scores": scoresRoundTrip, "blocks": manyBlocks, "months": manyMonths, "progress": progressRoundTrip,
				"totals": totalsByKeyAndInOrder,
			} {
				t.Run(name, func(t *testing.T) { test(inprocess.On(t, dsn)) })
			}
		})
	}
}

func manyMonths(s *inprocess.Site) {
	var rows []kind.Row
	for month := range 110 {
		rows = append(rows, &kind.Total{Subject: kind.Subject{Day: uint16(31 * month), Key: "a"}, Score: 1})
	}
	s.Write(s.Stream("likes"), aggregators.Scores, rows...)
	s.Expect("SELECT uniqExact(toYYYYMM(day)), sum(score) FROM likes_daily", "[[110 110]]")
}

func scoresRoundTrip(s *inprocess.Site) {
	ctx, stream, days := s.T.Context(), sinks.Stream{Metric: 1<<64 - 1, Source: 1 << 63, Partition: 3}, []uint16{0, feb1, 65535}
	keys := []string{"", "\x00\xff", `"`, "$1", "'", "?", "@x", `\`, `\'`, "{a:String}"}
	slices.Sort(keys)
	var want, got []kind.Row
	for _, day := range days {
		for i, key := range keys {
			about := kind.Subject{Day: day, Site: key, Key: key}
			want = append(want, &kind.Total{Subject: about, Score: int64(i - 1), Position: 1<<60 + int64(i)})
		}
	}
	s.Write(stream, aggregators.Scores, want...)
	s.Write(sinks.Stream{Metric: stream.Metric, Source: stream.Source, Partition: 4}, aggregators.Scores, want[0])
	read := func(windows map[int32][]uint16, each func(partition int32, row kind.TotalRow)) {
		wanted := sinks.Totals{Table: aggregators.Scores, Revision: stream.Metric, Source: stream.Source, Days: windows}
		s.Must(s.DB.ReadTotals(ctx, wanted, each))
	}

	// Neither query may outgrow max_query_size, with as many streams as a worker asks for, and ids of the greatest length.
	others, windows := []sinks.Stream{}, map[int32][]uint16{}
	for i := range int32(5000) {
		others = append(others, sinks.Stream{Metric: math.MaxUint64, Source: math.MaxUint64, Partition: math.MaxInt32 - i})
		windows[math.MaxInt32-i] = []uint16{uint16(math.MaxUint16 - i)}
	}
	read(windows, func(partition int32, _ kind.TotalRow) { s.T.Errorf("read a row of the empty partition %d", partition) })
	stored, err := s.DB.StoredDays(ctx, append(others, stream))
	s.Must(err)
	if n := len(keys); !reflect.DeepEqual(stored, map[sinks.Stream]map[uint16]int{stream: {0: n, feb1: n, 65535: n}}) {
		s.T.Errorf("stored days: %v", stored)
	}
	for _, some := range [][]uint16{days[:1], days[1:]} {
		read(map[int32][]uint16{stream.Partition: some}, func(_ int32, row kind.TotalRow) { got = append(got, new(*row.Running())) })
	}
	slices.SortFunc(got, func(a, b kind.Row) int {
		return cmp.Or(cmp.Compare(a.About().Day, b.About().Day), cmp.Compare(a.About().Key, b.About().Key))
	})
	if !reflect.DeepEqual(got, want) {
		s.T.Errorf("read %d rows that differ from the %d written", len(got), len(want))
	}
}

// The rows fill more blocks than one HTTP insert takes.
func manyBlocks(s *inprocess.Site) {
	const n = 5 * sinks.BlockBytes / 4000
	rows := map[*kind.Table][]kind.Row{}
	sketches, words := hll.Sketches.Table, bitmap.Words.Table
	for i := range n {
		about := kind.Subject{Key: strconv.Itoa(i) + strings.Repeat(" ", 4000)}
		rows[aggregators.Scores] = append(rows[aggregators.Scores], &kind.Total{Subject: about, Score: int64(i)})
		rows[sketches] = append(rows[sketches], &hll.Row{Subject: about, Precision: 14, Codes: []uint32{uint32(i)}})
		rows[words] = append(rows[words], &bitmap.Word{Subject: about, Index: uint64(i), Bits: 1})
	}
	numbers := map[*kind.Table]string{aggregators.Scores: "score", sketches: "arraySum(bitmapToArray(codes))", words: "word"}
	for table, number := range numbers {
		s.Write(sinks.Stream{Metric: 2}, table, rows[table]...)
		s.Expect("SELECT count(), countIf(toString("+number+") = trimRight(key)) FROM "+table.Name+" WHERE metric_id = 2",
			fmt.Sprintf("[[%d %[1]d]]", n))
	}
}

func progressRoundTrip(s *inprocess.Site) {
	ctx, stream := s.T.Context(), s.Stream("views")
	ticket, err := s.DB.NewTicket(ctx)
	s.Must(err)
	want := sinks.Checkpoint{Stream: stream, Position: 9, LeaderEpoch: -1, TopicID: "id",
		Tally: sinks.Tally{Counted: 4, Ignored: 3, Rejected: 2}}
	s.Must(s.DB.WriteCheckpoints(ctx, ticket, []sinks.Checkpoint{want}))
	s.Must(s.DB.WriteCheckpoints(ctx, ticket, []sinks.Checkpoint{{Stream: stream, Position: 8}}))
	all, err := s.DB.Checkpoints(ctx)
	s.Must(err)
	got := all[stream]
	got.WrittenAt = time.Time{}
	if got != want {
		s.T.Errorf("got %+v, want %+v", got, want)
	}

	s.Must(s.DB.WriteGaps(ctx, &[]sinks.Gap{
		{Stream: stream, Topic: "events", Position: 5, Records: 2}, {Stream: stream, Topic: "events", Position: 5, Records: 3},
	}))
	s.Expect("SELECT topic, first_offset, records, metrics FROM gaps", "[[events 5 3 [views]]]")

	source, before := registry.Source{ID: 1<<64 - 1, TopicID: "id", Cuts: []registry.Cut{{Partition: -1}}}, s.Registry()
	s.Must(registry.Bind(ctx, s.DB, before, "events", source))
	if after := s.Registry(); !reflect.DeepEqual(after.Sources["events"], source) || after.Version == before.Version {
		s.T.Errorf("the registry went from %+v to %+v", before, after)
	}
}
