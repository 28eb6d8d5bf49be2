package web

import (
	"encoding/json"
	"math"
	"net/http"
	"reflect"
	"sync"

	"github.com/headcount/headcount/internal/query"
)

type object = map[string]any

func serveDescription(needsToken bool) http.HandlerFunc {
	text := sync.OnceValue(func() []byte {
		text, _ := json.MarshalIndent(describe(needsToken), "", " ") // it has only plain values
		return text
	})
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentTypes["json"])
		_, _ = w.Write(text()) // the reader has left
	}
}

// describe makes the OpenAPI description from the table of questions.
func describe(needsToken bool) object {
	paths := object{}
	for _, q := range public() {
		paths[apiPath+q.Name] = object{"get": describeQuestion(q)}
	}
	security := []object{}
	if needsToken {
		security = append(security, object{"token": []string{}})
	}
	text := object{"type": "string"}
	return object{
		"openapi": "3.1.0",
		"info": object{"title": "headcount", "version": "1",
			"description": "Each route gives what `headcount query QUESTION --format json` prints."},
		"paths":    paths,
		"security": security,
		"components": object{
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer", "description": "The setting http.token"}},
			"schemas": object{"Problem": object{
				"type": "object", "required": []string{"error"}, "properties": object{"error": text, "parameter": text}}},
		},
	}
}

var problems = map[string]string{
	"400": "A parameter is malformed, or does not suit the others or the stored metrics. The field parameter names it",
	"401": "The token is missing or wrong",
	"403": "The address is not loopback and has no token, or the request's host is not in http.hosts",
	"429": "Too many requests are waiting",
	"503": "ClickHouse failed, or did not answer in time",
}

func describeQuestion(q *query.Question) object {
	var params []object
	for _, p := range paramsOf(q) {
		params = append(params, describeParam(p))
	}
	header := func(about string) object { return object{"description": about, "schema": object{"type": "string"}} }
	responses := object{"200": object{
		"description": "The rows. Which columns they have depends on the parameters",
		"headers": object{
			"Link":        header(`The next page, with rel="next", if there is one`),
			warningHeader: header("What the answer leaves out, in quotes; may be repeated"),
		},
		"content": object{
			"application/json": object{"schema": object{"type": "array", "items": describeRow(q)}},
			"text/csv":         object{"schema": object{"type": "string"}},
		},
	}}
	for status, about := range problems {
		body := object{"schema": object{"$ref": "#/components/schemas/Problem"}}
		responses[status] = object{"description": about, "content": object{"application/json": body}}
	}
	return object{"operationId": q.Name, "summary": q.Summary, "parameters": params, "responses": responses}
}

func describeParam(p query.Param) object {
	described := object{"name": p.Name, "in": "query", "description": withoutDashes(p.Help), "required": p.Required()}
	schema := object{"type": "string"}
	switch p.Default.(type) {
	case bool:
		schema = object{"type": "boolean"}
	case int64:
		schema = object{"type": "integer", "format": "int64"}
	case uint64, query.Limit:
		schema = object{"type": "integer", "format": "int64", "minimum": 0, "maximum": int64(math.MaxInt64)}
	case []string:
		schema = object{"type": "array", "items": schema}
	case query.List:
		schema = object{"type": "array", "items": schema}
		described["explode"] = false
	case []int:
		schema = object{"type": "array", "items": object{"type": "integer", "minimum": 1}, "minItems": 1}
		described["explode"] = false
	}
	if !reflect.ValueOf(p.Default).IsZero() {
		schema["default"] = p.Default
	}
	if p.Name == formatParam.Name {
		schema["enum"] = []string{"json", "csv"}
	}
	described["schema"] = schema
	return described
}

var columnSchemas = map[query.Type]object{
	query.Text:    {"type": []string{"string", "null"}},
	query.Integer: {"type": []string{"integer", "null"}},
	query.Number:  {"type": []string{"number", "null"}},
	query.Boolean: {"type": []string{"boolean", "null"}},
	query.Date:    {"type": []string{"string", "null"}, "format": "date"},
	query.Time:    {"type": []string{"string", "null"}, "format": "date-time"},
}

func describeRow(q *query.Question) object {
	columns := object{}
	for _, c := range q.Columns {
		if c.Name == q.Sums {
			c.Type = query.Number // under a scale
		}
		columns[c.Name] = columnSchemas[c.Type]
	}
	row := object{"type": "object", "properties": columns, "additionalProperties": false}
	if len(q.Lists) > 0 {
		row["additionalProperties"] = object{"type": []string{"string", "number", "null"},
			"description": "A column for each name in by, each quantile in at, or each number in windows"}
	}
	return row
}
