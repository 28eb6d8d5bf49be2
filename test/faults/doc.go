// Package faults runs real workers against real servers, breaks them while events flow, and then
// holds every figure against a plain recount.
//
//	go test ./test/faults -long                 # a short round on kfake
//	go test ./test/faults -long -kafka apache   # needs a JDK, Maven and kcat
//	go test ./test/faults -long -v -kafka apache -run Round -faults 1000 -timeout 3h
//
// A -seed fixes the events and the order of the faults, but not their timing.
package faults
