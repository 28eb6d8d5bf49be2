// This producer sends one page view: go run ./examples/producers 127.0.0.1:9092
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	// The client is idempotent by default, so a retry makes no second record.
	client, err := kgo.NewClient(kgo.SeedBrokers(os.Args[1:]...), kgo.RecordDeliveryTimeout(time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	event, _ := json.Marshal(map[string]any{"type": "page_view", "ts": time.Now(), "user": 1001, "page": "/from-go"})
	err = client.ProduceSync(context.Background(), &kgo.Record{Topic: "events", Key: []byte("1001"), Value: event}).FirstErr()
	client.Close()
	if err != nil {
		log.Fatal(err)
	}
}
