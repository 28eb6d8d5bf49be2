package propose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
)

// givenSettings are the brokers, the topics, and all else that the user has set. A secret is only named.
func givenSettings(cfg *config.Config) (settings, error) {
	s := settings{{key: "kafka.brokers", value: cfg.Kafka.Brokers}, {key: "kafka.topics", value: cfg.Kafka.Topics}}
	effective, err := flatten(cfg.Effective())
	hidden := config.Secret("").String()
	for _, key := range slices.Sorted(maps.Keys(effective)) {
		switch value := effective[key]; {
		case !cfg.Given(key):
		case strings.Contains(fmt.Sprint(value), hidden):
			variable := "HEADCOUNT_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
			s.add(setting{key: key, value: value, off: true, open: true,
				comment: "SECRET: it is left out. Set it here, or in the variable " + variable + "."})
		default:
			s.add(setting{key: key, value: value})
		}
	}
	return s, err
}
