package query

import (
	"context"
	"maps"
)

// lookup is a cheaper way for a Service to answer a question about one user or item. The rows are those of the question's SQL.
type lookup struct {
	param  string // the question is a lookup if this is given
	answer func(context.Context, *Service, *asked, rowSink) error
}

// lookUp checks a request against the facts that are kept. Its answer shows whether those still hold.
func (s *Service) lookUp(ctx context.Context, q *Question, r Request, at bookmark) (*Page, error) {
	a, out := s.newAsked(q, r, at)
	if err := a.check(ctx); err != nil {
		return nil, err
	}
	return out.finish(q.lookup.answer(ctx, s, a, a.laidOut(out)))
}

func (a *asked) scope() scope {
	place, _ := a.values["place"].(string)
	return scope{version: a.version, metric: a.metric(), site: a.site(), place: place, days: a.span, search: a.spellings.search}
}

// values are those of a view's usual parameters.
func (at scope) values() Values {
	return Values{"metric": at.metric, "site": at.site, "key": at.place, "from": at.days.From.String(), "to": at.days.To.String()}
}

// found is the one row of a lookup's query. Its lists run side by side, and each query has only some.
type found struct {
	Version uint64   `ch:"registry_version"`
	IDs     []uint64 `ch:"found_ids"`
	Days    []uint16 `ch:"found_days"`
	Keys    []string `ch:"found_keys"`
	Members []string `ch:"found_members"`
	Words   []uint64 `ch:"found_words"`
	Bits    []uint64 `ch:"found_bits"`
}

// find runs such a query, with the revisions and the scope of what is asked, and some more values.
func (s *Service) find(ctx context.Context, a *asked, name string, more Values) (found, error) {
	values := a.scope().values()
	values["ids"] = a.stored.ids(a.metric())
	maps.Copy(values, more)
	sql, err := s.db.sentQuery(ctx, name, nil, values, a.spellings.search)
	if err != nil {
		return found{}, err
	}
	var rows []found
	if err := s.db.scan(ctx, &rows, sql, values); err != nil {
		return found{}, err
	}
	return rows[0], s.compare(a.version, rows[0].Version)
}

type membership struct{ key, member string }

func lookUpMember(_ context.Context, s *Service, a *asked, out rowSink) error {
	key, _ := a.values["key"].(string) // those who are online have none
	wanted := membership{key, value[string](a, "user")}
	read := func(ctx context.Context, all []membership) (map[membership]bool, error) {
		return s.findMembers(ctx, a, all)
	}
	present, err := s.memberships.get(a.scope(), wanted, len(wanted.key)+len(wanted.member), read)
	if err != nil {
		return err
	}
	out.Start([]string{"present"})
	return out.Add([]any{present})
}

func (s *Service) findMembers(ctx context.Context, a *asked, wanted []membership) (map[membership]bool, error) {
	var keys, members []string
	for _, m := range wanted {
		keys = append(keys, m.key)
		members = append(members, m.member)
	}
	f, err := s.find(ctx, a, "memberships", Values{"keys": keys, "members": members})
	present := map[membership]bool{}
	for i, key := range f.Keys {
		present[membership{key, f.Members[i]}] = true
	}
	return present, err
}
