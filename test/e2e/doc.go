// Package e2e tests the built program as its users run it, against kfake and the real ClickHouse engine.
package e2e
