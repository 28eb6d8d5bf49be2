package registry

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/sinks"
)

// zonesClass is that of the entries that hold a metric.Zones, each under its name.
const zonesClass = "zones"

func (r *Registry) storedZones() metric.StoredZones {
	texts := map[string]string{}
	for _, e := range r.entries {
		if e.Class == zonesClass {
			texts[e.Name] = e.Body
		}
	}
	return metric.NewStoredZones(texts)
}

func (r *Registry) hasZones(z metric.Zones) bool { return r.Entry(zonesClass, z.Name()).Body != "" }

// lacksZones reports whether a revision names zones that were not read.
func (r *Registry) lacksZones() bool {
	for _, c := range r.Claims {
		if errors.Is(c.Unreadable, metric.ErrNoZones) {
			return true
		}
	}
	return false
}

// latestZones returns some that are stored and in use, if there are any.
func (r *Registry) latestZones() metric.Zones {
	for _, name := range slices.Sorted(maps.Keys(r.Histories)) {
		if z := r.Histories[name].Latest().Definition.SiteTimezones; r.hasZones(z) {
			return z
		}
	}
	return nil
}

// storeZones must come before the definitions that name them. It stores only how they differ from the latest.
func storeZones(ctx context.Context, db *sinks.DB, seen *Registry, z metric.Zones) error {
	if len(z) == 0 || seen.hasZones(z) {
		return nil
	}
	return WriteOnce(ctx, db, zonesClass, z.Name(), z.Stored(seen.latestZones()))
}
