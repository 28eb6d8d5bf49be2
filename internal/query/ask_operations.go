package query

var storedDays = &Question{
	Name: "stored-days", Summary: "The first and the last day with figures, and the time of the last rollup", Command: NoCommand,
	SQL:     `SELECT first_day, last_day, (SELECT maxOrNull(rolled_at) FROM rollup_days) AS rolled_at FROM stored_days`,
	Columns: []Column{{"first_day", Date}, {"last_day", Date}, {"rolled_at", Time}},
	Panels:  []Panel{{Name: "days"}},
}

var sites = &Question{
	Name: "sites", Summary: "The sites that have daily figures", Command: NoCommand,
	SQL:     `SELECT site FROM sites(from = @from, to = @to) ORDER BY site LIMIT 1000`,
	Columns: []Column{{"site", Text}},
	Panels:  []Panel{{Name: "sites"}},
}

var gaps = &Question{
	Name: "gaps", Summary: "The latest runs of records that Kafka deleted before they were read", Command: NoCommand,
	Params: []Param{limit(50)},
	SQL: `SELECT topic, partition, first_offset, records, metrics, noticed_at
		FROM gaps ORDER BY noticed_at DESC, topic, partition, first_offset LIMIT @limit`,
	Columns: []Column{
		{"topic", Text}, {"partition", Integer}, {"first_offset", Integer}, {"records", Integer},
		{"metrics", TextList}, {"noticed_at", Time},
	},
}
