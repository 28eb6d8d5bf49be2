package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// dispensable has the requests that a worker can do without, and what it then cannot notice.
var dispensable = map[kmsg.Key]string{
	kmsg.OffsetForLeaderEpoch: "a partition that loses records is noticed only while it is shorter than its checkpoint",
	kmsg.DescribeConfigs:      "a compacted topic is not noticed; make sure that cleanup.policy is delete",
}

// Inspect refuses a cluster that lacks a request which a worker needs. It returns a warning for each thing that will work less well.
func (c *Conn) Inspect(ctx context.Context) (warnings []string, _ error) {
	o, err := c.offerAt(ctx, AnyBroker)
	if err != nil {
		return nil, c.Explain(err)
	}
	var lacking []error
	for _, key := range slices.Sorted(maps.Keys(spoken)) {
		_, err := o.best(key, spoken[key])
		if key == kmsg.OffsetForLeaderEpoch && o[kmsg.Metadata].newest < metadataWithEpochs {
			err = ErrLacking // there is no epoch to ask about
		}
		switch {
		case err == nil, key == kmsg.SASLHandshake, key == kmsg.SASLAuthenticate: // a login has just tried those two
		case dispensable[key] != "":
			warnings = append(warnings, fmt.Sprintf("the broker lacks %s, so %s", key.Name(), dispensable[key]))
		default:
			lacking = append(lacking, err)
		}
	}
	if len(lacking) > 0 || c.cfg.Rack == "" {
		return warnings, errors.Join(lacking...)
	}
	useless, err := c.whyRackIsUseless(ctx, o)
	if useless != "" {
		warnings = append(warnings, "kafka.rack has no effect, as "+useless)
	}
	return warnings, c.Explain(err)
}

// whyRackIsUseless returns "" if it knows no reason. Brokers ignore a rack in silence, and the cost shows only on a bill.
func (c *Conn) whyRackIsUseless(ctx context.Context, o offer) (string, error) {
	if o[kmsg.Fetch].newest < fetchWithRack {
		return "the broker cannot send a reader to a follower, which Kafka does from 2.4", nil
	}
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // none, where nil is all
	res, err := c.Ask(ctx, AnyBroker, req)
	if err != nil {
		return "", err
	}
	racks := map[string]bool{}
	for _, broker := range res.(*kmsg.MetadataResponse).Brokers {
		if broker.Rack != nil {
			racks[*broker.Rack] = true
		}
	}
	if !racks[c.cfg.Rack] {
		return fmt.Sprintf("no broker is in %q; their racks are %q", c.cfg.Rack, slices.Sorted(maps.Keys(racks))), nil
	}
	return "", nil
}
