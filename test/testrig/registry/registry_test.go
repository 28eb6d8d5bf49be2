package registry

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
)

func TestValuesAreFramedWithTheIDOfTheirSchema(t *testing.T) {
	url := Start(t)
	events := [][]byte{
		[]byte(`{"type":"page_view","ts":1709805600000,"site":"a","user":7,"page":"/pricing"}`),
		[]byte(`{"type":"unlike","ts":1709805600001,"item":5,"count":0}`),
		[]byte(`{"type":"check_in","ts":1709805600002,"user":"ann","place":"gym"}`),
	}
	// Protobuf's framing goes on with the number of message indexes and each of them, in zigzag.
	beginnings := map[string][]string{"avro": {"\x00", "\x04\x06new"}, "protobuf": {"\x02\x02", "\x02\x04"}, "json": {"{", "{"}}
	for format, byVersion := range beginnings {
		for i, beginning := range byVersion {
			version := i + 1
			values := Serialize(t, url, format, format, version, events)
			want := binary.BigEndian.AppendUint32([]byte{0}, schemaID(t, url, format+"-value", version))
			want = append(want, beginning...)
			if len(values) != len(events) || !bytes.HasPrefix(values[0], want) || !bytes.Contains(values[0], []byte("/pricing")) {
				t.Errorf("version %d of %s gives %q, want the first to begin %q", version, format, values, want)
			}
		}
	}
}

func schemaID(t *testing.T, url, subject string, version int) uint32 {
	response, err := http.Get(fmt.Sprintf("%s/subjects/%s/versions/%d", url, subject, version))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct{ ID uint32 }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("version %d of %s: %s, %v", version, subject, response.Status, err)
	}
	return answer.ID
}
