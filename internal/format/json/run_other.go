//go:build !amd64

package json

// hasVectors is for the tests, which turn it off on amd64.
var hasVectors = false

func run(at *step, b []byte, i int, finds []find) (_ *step, end, found int) {
	return runPortably(at, b, i, finds)
}
