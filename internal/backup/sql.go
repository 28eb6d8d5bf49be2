package backup

import (
	"embed"

	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)
