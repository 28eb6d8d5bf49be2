// Package stack runs Kafka and ClickHouse on loopback without Docker, for the
// dev and demo commands and for tests.
//
// Kafka is kfake, in this process. ClickHouse is the real engine, loaded from
// libchdb by a second copy of this program, so a program that starts it must
// call [ServeEngine] before anything else.
package stack
