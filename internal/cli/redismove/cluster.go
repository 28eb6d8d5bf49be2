package redismove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

const clusterSlots = 16384

// cluster is a Redis Cluster as it was when the job began.
type cluster struct {
	client  *redis.ClusterClient
	masters []*redis.Client
	slots   []redis.ClusterSlot
}

// findCluster returns nil if the server is no node of one.
func findCluster(ctx context.Context, first *redis.Client) (*cluster, error) {
	slots, err := readSlots(ctx, first)
	switch {
	case isReply(err) && !saysItIsANode(ctx, first):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("list the cluster's nodes with CLUSTER SLOTS: %w", err)
	}
	owners := ownersOf(slots)
	if slices.Contains(owners, "") {
		return nil, errors.New("some slots of the cluster have no master; run `redis-cli --cluster check`")
	}
	c := &cluster{slots: slots}
	given := first.Options()
	// Every node is reached with the URL's login, database, TLS and timeouts.
	nodeClient := func(o *redis.Options) *redis.Client {
		o.Username, o.Password, o.DB, o.TLSConfig = given.Username, given.Password, given.DB, given.TLSConfig
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout = given.DialTimeout, given.ReadTimeout, given.WriteTimeout
		o.Protocol, o.ClientName = given.Protocol, given.ClientName
		return redis.NewClient(o)
	}
	c.client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{given.Addr}, NewClient: nodeClient,
		TLSConfig: given.TLSConfig, ReadTimeout: given.ReadTimeout})
	givenHost, _, _ := net.SplitHostPort(given.Addr)
	for _, address := range slices.Compact(slices.Sorted(slices.Values(owners))) {
		// A node that names no host is reached as the one that was asked.
		host, port, _ := net.SplitHostPort(address)
		c.masters = append(c.masters, nodeClient(&redis.Options{Addr: net.JoinHostPort(cmp.Or(host, givenHost), port)}))
	}
	return c, nil
}

func readSlots(ctx context.Context, node *redis.Client) ([]redis.ClusterSlot, error) {
	return node.ClusterSlots(ctx).Result() //nolint:staticcheck // its successor, CLUSTER SHARDS, needs Redis 7
}

// saysItIsANode asks by HELLO, which no user can be forbidden.
func saysItIsANode(ctx context.Context, server *redis.Client) bool {
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	_ = server.Process(ctx, hello) // a server from before HELLO forbids no command either
	return hello.Val()["mode"] == "cluster"
}

// ownersOf returns the address of each slot's master.
func ownersOf(slots []redis.ClusterSlot) []string {
	owners := make([]string, clusterSlots)
	for _, run := range slots {
		for slot := max(run.Start, 0); slot <= min(run.End, clusterSlots-1) && len(run.Nodes) > 0; slot++ {
			owners[slot] = run.Nodes[0].Addr
		}
	}
	return owners
}

// someNodeIDs picks the same few whichever nodes are masters, and mostly the same after some have come or gone.
func (c *cluster) someNodeIDs() []string {
	const few = 4
	ids := map[string]bool{}
	for _, run := range c.slots {
		for _, node := range run.Nodes {
			ids[node.ID] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))[:min(few, len(ids))]
}

// checkSettled fails if keys may have moved since the job began. A scan of each master misses those that moved behind it.
func (c *cluster) checkSettled(ctx context.Context) error {
	for _, master := range c.masters {
		nodes, err := master.ClusterNodes(ctx).Result()
		if err != nil {
			return err
		}
		if strings.Contains(nodes, "->-") || strings.Contains(nodes, "-<-") {
			return errors.New("the cluster is moving slots, so keys may be missed; wait until `redis-cli --cluster check` finds none open")
		}
		slots, err := readSlots(ctx, master)
		if err != nil {
			return err
		}
		if !slices.Equal(ownersOf(slots), ownersOf(c.slots)) {
			return errors.New("slots of the cluster have changed their master, so keys may have been missed")
		}
	}
	return nil
}

func (c *cluster) close() {
	_ = c.client.Close()
	for _, master := range c.masters {
		_ = master.Close()
	}
}
