package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os"
	"text/template"
)

// bound is the error that the audit tracks.
const bound = 0.0081

//go:embed plot.tmpl
var plotText string

var plotTemplate = template.Must(template.New("").Parse(plotText))

// The file plot.tmpl has its axes on these scales.
const (
	panelWidth       = 300
	pixelsPerDecade  = 65
	pixelsPerPercent = 50
)

type panel struct {
	Title string
	Left  int
	Dots  []string
}

// writePlot draws error against count, in a panel for each estimator.
func writePlot(pages []audience, all []estimates) error {
	if *plot == "" {
		return nil
	}
	var panels []panel
	for _, e := range all {
		if !e.plotted {
			continue
		}
		p := panel{Title: fmt.Sprintf("%s: RMS %.2f%%", e.name, 100*e.rms(pages)), Left: len(panels) * panelWidth}
		for _, a := range pages {
			x, y := pixelsPerDecade*math.Log10(float64(a.size)/1000), -pixelsPerPercent*100*e.errorOf(a)
			p.Dots = append(p.Dots, fmt.Sprintf("M%.1f %.1fh0", x, y))
		}
		panels = append(panels, p)
	}
	file, err := os.Create(*plot)
	if err != nil {
		return err
	}
	return errors.Join(plotTemplate.Execute(file, panels), file.Close())
}
