// Package query has the questions that can be asked of the views. It only reads, so a read-only user is enough.
//
// # Adding a question
//
// Write a [Question] in one of the ask_ files, and add it to [All]. Its command, its flags, its route and its OpenAPI description
// follow from that. A test asks every question of a real server, and holds the answer against its Columns.
//
// # Users' text
//
// ClickHouse logs each statement with its parameters, and no erasure reaches that log. It also writes a scalar subquery's value into
// the statement that each shard gets. So what could be a user's id goes along as an external table, which is not logged, and which
// SQL reads only by IN or a join. A view cannot read such a table, so such a question runs the view's own query.
//
// # Lookups
//
// A small query costs ClickHouse far more to plan than to run, and a view's query most of all. So a [Service] checks a lookup against
// the metrics that it has kept, and runs one query, by the revisions' ids, for all the lookups that are waiting. That query also
// returns the registry's version. If that has changed, the lookups start again, so kept definitions never give a wrong answer.
//
// # Health
//
// A [Watch] gathers the facts that the package health judges, and adds what its checks find. To add a problem with what is stored,
// add a check. A command checks only its own metric and days, by the primary keys. The status, the gauges and the API check everything.
package query
