package e2e

import (
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

// corrected exports the dead letters, and replaces some text in them.
func (s *site) corrected(changes ...string) string {
	return s.file("letters.jsonl", strings.NewReplacer(changes...).Replace(s.run("dead-letters", "export")))
}

func TestLongTheFirstSoundCopyOfALetterWins(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 2)
	s.configure(onlyLikes)
	const scores = "SELECT item, score FROM likes_daily"
	s.send(`{"type":"like","ts":"2024-03-07","sku":"#a"}`, `{"type":"like","ts":"2024-03-07","sku":{"of":"#b"}}`)
	s.drain()

	// The records have no key, and the second stays wrong.
	first, other := s.corrected(`"sku"`, `"item"`), s.corrected(`"sku":"#a"`, `"item":"#other"`)
	bothSound := s.corrected(`"sku"`, `"item"`, `{"of":"#b"}`, `"#b"`)
	s.run("send", first, first)
	s.drain()
	s.run("send", other)
	s.drain()
	s.want(scores, "#a|1")
	s.want("SELECT DISTINCT partition FROM dead_letters WHERE payload LIKE '%#b%'", "1")

	// Each wrong copy is a letter of its own.
	contains(t, s.run("send", s.corrected(`"item":{"of":"#b"}`, `"item":"#b"`, `"sku":{"of":"#b"}`, `"item":"#b"`)), "Sent 3 events")
	s.drain()
	s.want(scores, "#a|1", "#b|1")

	// The update reads the first original.
	s.configure(onlyLikes + "fields: {item: [item, sku]}")
	if plan := s.run("metric", "update"); strings.Contains(plan, "beside its copy") {
		t.Errorf("a needless note in:\n%s", plan)
	}
	s.drain()
	s.want(scores, "#a|1", "#b|1")
	s.replay()
	s.want("SELECT counted FROM progress", "2")

	// Neither the letters nor the earlier records are needed.
	testrig.Exec(t, s.dsn, "TRUNCATE TABLE rejections")
	s.expireIn(0, 4)
	s.expireIn(1, 7)
	s.run("send", bothSound)
	s.drain()
	s.want(scores, "#a|1", "#b|1")
}

func TestACopyCountsInANewMetricThatNeverReadItsOriginal(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.configure(onlyLikes)
	s.send(`{"type":"like","ts":"2024-03-07","sku":"#a"}`)
	s.drain()
	s.run("send", s.corrected(`"sku"`, `"item"`))
	s.expire(1)
	s.configure(onlyLikes + "fields: {item: [item, sku]}")

	s.run("metric", "drop", "likes")
	s.run("metric", "rebuild", "likes")
	s.drain()
	s.want("SELECT item, score FROM likes_daily", "#a|1")

	testrig.Empty(t, s.dsn)
	s.drain()
	s.want("SELECT item, score FROM likes_daily", "#a|1")
}

func TestLongACopyIsJudgedByItsOriginalAsKafkaHadIt(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	const settings = onlyLikes + "format: {type: tsv, columns: [type, ts, item, sku]}\ndedupe: {id: ts}\n"
	s.configure(settings)
	s.send("like\t2024-03-07 01:00\t\ta\nlike\t2024-03-07 02:00\tb\t", // an update will read the first of these
		`{"type":"like","ts":"2024-03-07 03:00","item":"json"}`) // and no update this, though its letter looks alike
	s.drain()
	s.run("send", s.corrected(`"sku":"a"`, `"item":"a"`, `"item":"",`, "", `"item":null,`, ""))
	for _, update := range []bool{false, true} {
		if update {
			s.configure(settings + "fields: {item: [item, sku]}")
			s.run("metric", "update")
		}
		s.drain()
		s.want("SELECT item, score FROM likes_daily", "a|1", "b|1", "json|1")
	}
}
