// Package warn keeps a lasting fault from filling the log.
package warn

import (
	"log/slog"
	"math"
	"sync"
	"time"
)

const interval = 30 * time.Second

// Log remembers when it last warned about each subject.
type Log struct {
	*slog.Logger

	mu   sync.Mutex
	last map[string]time.Time
}

// New writes to a logger.
func New(logger *slog.Logger) *Log { return &Log{Logger: logger, last: map[string]time.Time{}} }

// Sometimes warns, unless it did about the subject in the last half minute.
func (l *Log) Sometimes(subject, message string, args ...any) {
	l.after(interval, subject, message, args)
}

// Once warns, unless it ever did about the subject.
func (l *Log) Once(subject, message string, args ...any) {
	l.after(math.MaxInt64, subject, message, args)
}

func (l *Log) after(quiet time.Duration, subject, message string, args []any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last, warned := l.last[subject]; !warned || time.Since(last) >= quiet {
		l.last[subject] = time.Now()
		l.Warn(message, args...)
	}
}

// Forget lets the next warning about a subject through.
func (l *Log) Forget(subject string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.last, subject)
}
