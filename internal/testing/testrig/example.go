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
	t.Cleanup(func() { _ = read.Close() })
	go func() {
		defer write.Close()
		stdout := os.Stdout
		defer func() { os.Stdout = stdout }()
		os.Stdout = write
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
