package pipeline

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/sinks"
)

//go:embed answers.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// StoredAnswers is the AnswerStore in ClickHouse.
type StoredAnswers struct{ DB *sinks.DB }

// answerBody is the column body. It has no type if the Schema Registry had no such schema, and no context if it is unchecked.
type answerBody struct {
	schema.Text
	GUID    uuid.UUID `json:"guid,omitzero"` // the column id then has the name's key
	Context string    `json:"context,omitempty"`
}

// WriteAnswers returns once they are durable.
func (s StoredAnswers) WriteAnswers(ctx context.Context, era schema.Era, answers []schema.Answer) error {
	const columns = "source_id, cut, id, body, partition, before_position, metric_ids"
	return sinks.Insert(ctx, s.DB, "record_schemas", columns, answers, func(a schema.Answer) []any {
		return []any{era.Source, era.Cut, a.Name().Key(), bodyOf(a), a.Partition, a.Before, a.Metrics}
	})
}

func bodyOf(a schema.Answer) string {
	switch {
	case a.Text != nil:
		return metric.JSON(answerBody{*a.Text, a.GUID, a.Context})
	case a.Name().IsGUID():
		return metric.JSON(answerBody{GUID: a.GUID})
	}
	return ""
}

func readBody(text []byte, into *schema.Answer) error {
	var body answerBody
	if err := json.Unmarshal(text, &body); err != nil {
		return err
	}
	if body.GUID != uuid.Nil {
		into.ID, into.GUID = 0, body.GUID
	}
	if body.Type != "" {
		into.Text, into.Context, into.Unchecked = &body.Text, cmp.Or(body.Context, schema.DefaultContext), body.Context == ""
	}
	return nil
}

// Answers returns all that are stored for some names' keys, the earliest first.
func (s StoredAnswers) Answers(ctx context.Context, era schema.Era, keys []uint32) (answers []schema.Answer, err error) {
	query := sql.Of("read schemas", map[string]any{"Source": era.Source, "Cut": era.Cut, "IDs": keys})
	err = s.DB.Query(ctx, query, func(rows driver.Rows) error {
		var a schema.Answer
		var body []byte
		err := rows.Scan(&a.ID, &body, &a.Partition, &a.Before, &a.Metrics)
		if err == nil && len(body) > 0 {
			err = readBody(body, &a)
		}
		answers = append(answers, a)
		return err
	})
	return answers, err
}
