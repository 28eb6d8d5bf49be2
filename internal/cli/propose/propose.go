// Package propose makes a first file of settings from the newest records of some topics.
//
// It surveys what the events have at each path, and gives each field the paths whose names and values suit it.
// What the settings count is not its own opinion: it loads their text, and has the decoder read the sample.
package propose

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/format/schema"
)

// Loader gives the user's settings with some keys, such as fields.user, set on top of them.
type Loader func(proposed map[string]any) (*config.Config, error)

// Proposal is what `headcount init` prints.
type Proposal struct {
	YAML string
	// Summary is a line or two for someone who has sent the YAML to a file.
	Summary string
}

// For asks no server but a Schema Registry, if one is set.
func For(ctx context.Context, sample Sample, load Loader) (Proposal, error) {
	cfg, err := load(nil)
	if err != nil {
		return Proposal{}, err
	}
	g := &guesser{cfg: cfg, out: givenSettings(cfg)}
	if g.clocks, err = newClocks(cfg.Input); err != nil {
		return Proposal{}, err
	}
	opened, err := g.open(ctx, sample, load)
	if err != nil {
		return Proposal{}, err
	}
	g.out.explainUnreadable(opened)
	g.findEvents(opened)
	g.example = recognise(g.survey)
	g.guessAll()
	text := g.out.String()
	tried, err := try(text, load, opened)
	if err != nil {
		return Proposal{}, fmt.Errorf("the proposal does not go with the settings that you gave: %w", err)
	}
	return g.report(text, tried, sample.Failure), nil
}

// open takes the columns of an example, if the records are lines with as many cells.
func (g *guesser) open(ctx context.Context, sample Sample, load Loader) ([]record, error) {
	opened, err := open(ctx, g.cfg, sample.Records)
	values := unreadable(opened)
	if err != nil || 2*len(values) <= len(opened) || g.cfg.Format.Type != schema.JSON || g.cfg.SchemaRegistry.URL != "" {
		return opened, err
	}
	x := exampleOfWidth(commonWidth(values))
	if x.file == "" {
		return opened, nil
	}
	format := maps.Clone(x.settings)
	maps.DeleteFunc(format, func(key string, _ any) bool { return !strings.HasPrefix(key, "format.") })
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(format))) {
		g.out.add(setting{key: key, value: format[key]})
	}
	cfg, err := load(format)
	if err != nil {
		return nil, err
	}
	return open(ctx, cfg, sample.Records)
}

func (g *guesser) findEvents(opened []record) {
	given := g.cfg.Input.EventsAt
	g.survey = newSurvey(opened, given)
	if given != "" {
		return
	}
	if path := findBatch(opened, g.survey, g.clocks); path != "" {
		g.out.guess("events_at", path, "a record holds several events, in this array. Each takes from the record the fields that it lacks.")
		g.survey = newSurvey(opened, path)
	}
}
