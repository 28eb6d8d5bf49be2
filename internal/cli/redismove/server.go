package redismove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/headcount/headcount/config"
)

// readTimeout allows for a bitmap of hundreds of megabytes.
const readTimeout = time.Minute

// server is the Redis at redis.url: a single one, or the whole cluster that it is a node of.
type server struct {
	redis.UniversalClient // sends each command to the node that has its key

	first   *redis.Client
	cluster *cluster // nil for a single server
}

// newServer does no I/O.
func newServer(cfg config.Redis) (*server, error) {
	options, err := redis.ParseURL(string(cfg.URL))
	if err != nil { // its message may quote a password
		return nil, errors.New("redis.url: want redis://user:password@host:6379/0 or rediss://…; " +
			"percent-encode the password, or put it in redis.password")
	}
	options.Password = cmp.Or(string(cfg.Password), options.Password)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, readTimeout)
	logging.Disable()
	first := redis.NewClient(options)
	return &server{UniversalClient: first, first: first}, nil
}

// connect checks that Redis answers, and finds the rest of its cluster.
func (s *server) connect(ctx context.Context) error {
	if err := s.first.Ping(ctx).Err(); err != nil {
		return err
	}
	var err error
	if s.cluster, err = findCluster(ctx, s.first); s.cluster != nil {
		s.UniversalClient = s.cluster.client
	}
	return err
}

func (s *server) close() {
	_ = s.first.Close()
	if s.cluster != nil {
		s.cluster.close()
	}
}

// masters have all the keys between them.
func (s *server) masters() []*redis.Client {
	if s.cluster != nil {
		return s.cluster.masters
	}
	return []*redis.Client{s.first}
}

// address tells the databases of one server apart. It proves little, as a tunnel or a name can lead to another server next time.
func (s *server) address() string {
	return fmt.Sprint(s.first.Options().Addr, "/", s.first.Options().DB)
}

// identities returns texts that no other database has. Some stay through a failover, and for a cluster through a restart too.
// There are none if the server keeps INFO from this user.
func (s *server) identities(ctx context.Context) (all []string, _ error) {
	add := func(id string) {
		if strings.Trim(id, "0") != "" {
			all = append(all, fmt.Sprint(id, "/", s.first.Options().DB))
		}
	}
	if s.cluster != nil {
		for _, id := range s.cluster.someNodeIDs() {
			add(id)
		}
		return all, nil
	}
	info := s.first.InfoMap(ctx)
	if info.Err() != nil && !isReply(info.Err()) {
		return nil, info.Err()
	}
	add(info.Item("Server", "run_id"))
	// A replica has its master's replication id. Once it is promoted, it keeps that as its second one.
	add(info.Item("Replication", "master_replid"))
	add(info.Item("Replication", "master_replid2"))
	return all, nil
}

// isReply reports whether Redis itself declined a command.
func isReply(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}
