package testrig

import (
	"io"
	"os"
	"testing"
)

// RunExample runs a godoc example that needs servers, which `go test` would only compile. The result has what the example prints,
// and ends when it returns. The test must not be parallel, as the standard output is the whole process's.
func RunExample(t *testing.T, example func()) io.Reader {
	t.Helper()
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, returned := os.Stdout, make(chan struct{})
	os.Stdout = write
	t.Cleanup(func() {
		if !t.Failed() {
			<-returned
		}
		os.Stdout = stdout
		_ = read.Close()
	})
	go func() {
		defer close(returned)
		defer write.Close()
		example()
	}()
	return read
}

// ExamplePrints holds what such an example prints against want.
func ExamplePrints(t *testing.T, example func(), want string) {
	t.Helper()
	if got, _ := io.ReadAll(RunExample(t, example)); string(got) != want {
		t.Errorf("the example printed:\n%s\nwant:\n%s", got, want)
	}
}
