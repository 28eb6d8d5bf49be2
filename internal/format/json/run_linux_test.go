package json

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// A read past the end of these records would crash, if it went beyond their page.
func TestVectorsKeepToTheRecordsPage(t *testing.T) {
	page := os.Getpagesize()
	pages, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Munmap(pages) }()
	if err := syscall.Mprotect(pages[page:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	var f Format
	values := f.Bind(split("a b"))
	whole := `{"` + strings.Repeat("n", 50) + `":1.5,"a":"` + strings.Repeat("x", 70) + `\u00e9","b":12}`
	for gap := range 2 * stepBytes {
		for length := len(whole); length > 0; length-- {
			record := pages[page-gap-length : page-gap]
			copy(pages[page-gap-length:page], whole)
			err := f.Read(record)
			if isWhole := length == len(whole); isWhole != (err == nil) || isWhole && string(values[1].Text) != "12" {
				t.Fatalf("%s, %d bytes before the page's end: got %q and %v", record, gap, values[1].Text, err)
			}
		}
	}
}
