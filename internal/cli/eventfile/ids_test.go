package eventfile

import (
	"slices"
	"strings"
	"testing"
)

func readIDs(content string) ([]string, error) {
	return ReadIDs(strings.NewReader(content), []string{"actor.id"}, func(string) {})
}

func TestIDsAsPeopleSaveThem(t *testing.T) {
	want := []string{"007", "a b", "é"}
	for _, content := range []string{
		"007\na b\né", "\ufeff 007 \r\n\r\n\"a b\"\r\né\r\n",
		"=\"007\"\nNULL\na b\né", "007\ra b\ré\r", "007,,\na b,,\n,,\né,,", "USER\n007\na b\né\n",
		"user,note\n007,\"two\n9,lines\"\na b,\né,",
		"Requests of March\n\nid;User ID\n1;007\n2; a b\n;\n3;é", "actor.id\tdate\n007\t1\na b\t2\né\t3\n",
		"\xff\xfe0\x000\x007\x00\n\x00a\x00 \x00b\x00\n\x00\xe9\x00",
	} {
		if got, err := readIDs(content); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %q, %v", content, got, err)
		}
	}
	if got, err := readIDs(`"a,b;""c"`); err != nil || got[0] != `a,b;"c` {
		t.Errorf("%q, %v", got, err)
	}
}

func TestAFileOfIDsThatIsUnclearIsRefused(t *testing.T) {
	for content, words := range map[string]string{
		"1\n2,3": "line 2: it has several cells", "1;2": "several cells", `"1";"2"`: "several cells", `["1","2"]`: "several cells",
		"1.2E+16":   "line 1: the id was rounded",
		"a,user\n1": "fewer cells", "caf\xe9": "UTF-8", "PK\x03\x04\x00": "UTF-8",
	} {
		if _, err := readIDs(content); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func FuzzReadIDs(f *testing.F) {
	f.Add("title\na;user\n1;\"2\"\n")
	f.Fuzz(func(t *testing.T, content string) {
		if ids, _ := readIDs(content); slices.Contains(ids, "") {
			t.Errorf("an id is empty: %q", ids)
		}
	})
}
