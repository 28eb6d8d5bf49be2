package query

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// Gauges cost ClickHouse real work, so they are read only when scraped, and then kept.
	gaugeLife = 5 * time.Minute
	// A scrape waits no longer for them, as the other series matter most when ClickHouse is down.
	gaugeWait = 2 * time.Second
)

type gaugeReader func(context.Context) ([]prometheus.Metric, error)

// keptGauges holds the last answer of one gaugeReader.
type keptGauges struct {
	mu      sync.Mutex
	values  []prometheus.Metric
	next    time.Time
	reading bool
}

func (k *keptGauges) collect(out chan<- prometheus.Metric, read gaugeReader, failed func(error)) {
	if done := k.refresh(read, failed); done != nil {
		select {
		case <-done:
		case <-time.After(gaugeWait):
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, value := range k.values {
		out <- value
	}
}

// refresh starts a reading if one is due, and returns what is closed at its end.
func (k *keptGauges) refresh(read gaugeReader, failed func(error)) <-chan struct{} {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.reading || time.Now().Before(k.next) {
		return nil
	}
	k.reading = true
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.Background(), gaugeLife)
		defer cancel()
		values, err := read(ctx)
		k.mu.Lock()
		defer k.mu.Unlock()
		k.reading = false
		if err != nil {
			failed(err)
			k.next = time.Now().Add(gaugeLife / 5)
			return
		}
		k.values = values
		if len(values) > 0 {
			k.next = time.Now().Add(gaugeLife)
		}
	}()
	return done
}
