package ingest

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A detour ends after this long, as a follower that has fallen behind its leader answers as if there were nothing new.
const detourTime = time.Minute

// server is whom a request for records goes to, and the rack that it names.
type server struct {
	broker int32
	rack   string
}

// detour is a time in which a cursor does not offer its rack to the leader. Either the leader has sent it to a follower
// in that rack (KIP-392), or the follower has failed, and the leader must not send it back there yet.
type detour struct {
	follower int32 // noFollower after a failure
	until    time.Time
}

const noFollower = -1

func (c *Cursor) atFollower() bool { return c.detour != nil && c.detour.follower != noFollower }

func (c *Cursor) server() server {
	switch {
	case c.atFollower():
		return server{broker: c.detour.follower}
	case c.detour != nil:
		return server{broker: c.leader.Leader}
	}
	return server{broker: c.leader.Leader, rack: c.client.cfg.Rack}
}

func (c *Cursor) startDetour(follower int32) {
	c.detour = &detour{follower: follower, until: time.Now().Add(detourTime)}
}

// steer chooses the server of the next request, after a sound answer.
func (c *Cursor) steer(answer *kmsg.FetchResponseTopicPartition) {
	switch {
	case c.detour != nil && time.Now().After(c.detour.until):
		c.detour = nil
	case c.server().rack != "" && answer != nil && answer.PreferredReadReplica != noFollower:
		c.startDetour(answer.PreferredReadReplica)
	}
}
