package main

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows a bar on a terminal, and nothing elsewhere. A total of -1 is unknown.
func (e *env) progress(doing string, total int64, extra ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(extra,
		progressbar.OptionSetDescription(doing), progressbar.OptionSetWriter(e.err), progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(barPause), progressbar.OptionSetVisibility(e.onTerminal()))...)
}

func (e *env) onTerminal() bool {
	file, ok := e.err.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

const (
	barPause = 100 * time.Millisecond
	// The pause between the lines of a log doubles from the first to the longest. So a short job has none, and a long one few.
	firstLogPause, longestLogPause = time.Second, 30 * time.Second
)

// meter shows how far the reading of some files has come: as a bar on a terminal, and else in the log.
type meter struct {
	doing         string
	bytes, events int64 // the bytes in all, or -1, and the events so far
	bar           *progressbar.ProgressBar
	log           *slog.Logger

	started, shown time.Time
	pause          time.Duration
}

func (e *env) newMeter(doing string, bytes int64) *meter {
	m := &meter{doing: doing, bytes: bytes, log: e.log, started: time.Now(), shown: time.Now(), pause: firstLogPause}
	if e.onTerminal() && bytes != 0 {
		m.bar, m.pause = e.progress(doing, bytes), barPause
	}
	return m
}

// count takes an event, and reports whether it is time to show.
func (m *meter) count() bool {
	const stride = 64 // events for each look at the clock
	m.events++
	return m.events%stride == 0 && time.Since(m.shown) >= m.pause
}

// show takes the bytes that are done.
func (m *meter) show(done int64) {
	m.shown = time.Now()
	if m.bar != nil {
		m.bar.Describe(fmt.Sprintf("%s %s events", m.doing, humanize.Comma(m.events)))
		_ = m.bar.Set64(done) // a bar that cannot be drawn must not fail the job
		return
	}
	m.pause = min(2*m.pause, longestLogPause)
	spent := m.shown.Sub(m.started)
	facts := []any{"events", m.events, "per_second", int64(float64(m.events) / spent.Seconds())}
	if m.bytes > 0 && done > 0 {
		left := time.Duration(float64(spent) * float64(m.bytes-done) / float64(done))
		facts = append(facts, "percent", 100*done/m.bytes, "left", left.Round(time.Second).String())
	}
	m.log.Info(m.doing, facts...)
}

func (m *meter) close() {
	if m.bar != nil {
		_ = m.bar.Close()
	}
}
