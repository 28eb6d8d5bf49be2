package propose

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
)

// givenSettings are the brokers, the topics, and all else that the user has set. A secret is only named.
func givenSettings(cfg *config.Config) settings {
	s := settings{{key: "kafka.brokers", value: cfg.Kafka.Brokers}, {key: "kafka.topics", value: cfg.Kafka.Topics}}
	effective := flatten(cfg.Effective())
	hidden := config.Secret("").String()
	addresses := map[string]string{
		"clickhouse.dsn": string(cfg.ClickHouse.DSN), "redis.url": string(cfg.Redis.URL),
		"schema_registry.url": string(cfg.SchemaRegistry.URL),
	}
	for _, key := range slices.Sorted(maps.Keys(effective)) {
		switch value := effective[key]; {
		case !cfg.Given(key):
		case value != hidden && hasNoPassword(addresses[key]): // one that is hidden whole is malformed
			s.add(setting{key: key, value: addresses[key]})
		case strings.Contains(fmt.Sprint(value), hidden):
			variable := "HEADCOUNT_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
			s.add(setting{key: key, value: value, off: true, open: true,
				comment: "SECRET: it is left out. Set it here, or in the variable " + variable + "."})
		default:
			s.add(setting{key: key, value: value})
		}
	}
	return s
}

var (
	// plainAddress has at most a user's name, and parameters whose values are words or numbers. Its group is the query.
	plainAddress    = regexp.MustCompile(`^[a-z]+://(?:[\w.-]+@)?[^@?]+(\?\w+=[\w.-]*(?:&\w+=[\w.-]*)*)?$`)
	secretParameter = regexp.MustCompile(`(?i)(pass|pw|secret|token|key|auth|jwt|cred|sig)\w*=`)
)

// hasNoPassword is bolder than `headcount config`, since a file without its address would point at another server.
func hasNoPassword(address string) bool {
	part := plainAddress.FindStringSubmatch(address)
	return part != nil && !secretParameter.MatchString(part[1])
}
