package main

import (
	"context"
	_ "embed"
	"strings"
	"text/template"
	"time"
)

//go:embed engine.sql
var engineSQL string

// runEngine counts the topic with ClickHouse's Kafka engine and materialized views.
func runEngine(ctx context.Context, t *topic, w workload) (c cost, _ figures, err error) {
	s, err := newServer(ctx)
	if err != nil {
		return c, nil, err
	}
	defer s.close()
	var script strings.Builder
	group := "engine " + s.Native // a group that has read nothing
	data := map[string]any{"Group": group, "Broker": t.kafka.Brokers[0], "Cells": w.cells, "Page": pageInCells, "SDK": "", "User": "UUID"}
	if w.style == integers {
		data["User"] = "UInt64"
	}
	if s := w.style.sdk(); s != nil {
		data["SDK"] = s.name
	}
	if err := template.Must(template.New("").Parse(engineSQL)).Execute(&script, data); err != nil {
		return c, nil, err
	}
	for statement := range strings.SplitSeq(script.String(), ";\n") {
		if err := s.begin(); err != nil {
			return c, nil, err
		}
		if err := s.exec(ctx, statement); err != nil {
			return c, nil, err
		}
	}
	started := time.Now()
	if _, err := t.reach(ctx, group, t.sent); err != nil {
		return c, nil, err
	}
	c.wall = time.Since(started)
	if err := s.end(ctx, &c); err != nil {
		return c, nil, err
	}
	f, err := s.figures(ctx, "SELECT * FROM figures")
	for name, added := range w.repeats() {
		f[name] -= added
	}
	return c, f, err
}
