package times

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestBadTimes(t *testing.T) {
	p := Parser{zone: time.UTC}
	for _, text := range []string{
		" ", "-1", "1e99", "99999999999", "99999999999999999999", "1969-12-31", "2149-06-07", "2023-02-29", "2024-13-01", "2024-07",
		"2024-07-03T25:00", "2024-07-03T24:01", "2024-07-03T10:60", "2024-07-03T10:", "2024-07-03T10:00:00+19",
		"2024-07-03T10:00:00Z+01", "2024-07-03T10:00:00+01:", "2024-07-031", "2024-07-03T10:00:00 tomorrow",
		"7 Mar 10:15", "2024-03-07T20-15", "2024-03-07 23:00 (PST)", "03/04/2024", "13/04/24", "13/13/2024", "2024-07-03 10:00 IST",
		"2024-07-03 10:00 Mars/Base", "2024-07-03 13:00 PM", "31 Feb 2024", "7 Foo 2024",
	} {
		micros, err := p.Parse([]byte(text))
		if err == nil {
			_, err = p.Day(micros)
		}
		if err == nil {
			t.Errorf("%q was read as %v", text, time.UnixMicro(micros).UTC())
		}
	}
}

// A replay starts with another cached offset, and must decide the same.
func TestParserForgetsEarlierTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone, err := time.LoadLocation(rapid.SampledFrom([]string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe",
			"Pacific/Apia"}).Draw(t, "zone"))
		if err != nil {
			t.Fatal(err)
		}
		warm := Parser{zone: zone}
		_, at := time.Date(rapid.IntRange(2005, 2060).Draw(t, "year"), 11, 1, 0, 0, 0, 0, zone).ZoneBounds()
		if at.IsZero() {
			at = time.Unix(1_720_000_000, 0).In(zone)
		}
		for _, minutes := range rapid.SliceOf(rapid.IntRange(-3000, 3000)).Draw(t, "minutes") {
			text := at.Add(time.Duration(minutes) * time.Minute).Format(time.DateTime)
			got, _ := warm.Parse([]byte(text))
			want, _ := (&Parser{zone: zone}).Parse([]byte(text))
			day, err := warm.Day(got)
			if date := time.Unix(int64(day)*secondsPerDay, 0).UTC().Format(time.DateOnly); err != nil || got != want || date != text[:10] {
				t.Fatalf("%s: got %d on %s (%v), want %d", text, got, date, err, want)
			}
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2024-07-03T09:46:40.123456789+05:30", "1969-12-31T23:59:59.5Z", "1.72e9", "20240703094640",
		"2024-07-03 9:46", "Sun, 17 Mar 2024 1:00 PM GMT+1", "17.03.2024 Asia/Tokyo"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || len(text) > maxTimeBytes {
			return
		}
		p := Parser{zone: time.UTC}
		got, err := p.Parse([]byte(text))
		want, wantErr := time.Parse(time.RFC3339, text)
		// Go also takes offsets that no zone has, and 60 as their minutes.
		if _, offset := want.Zone(); wantErr != nil || offset > 18*3600 || offset <= -13*3600 || text[len(text)-2:] == "60" {
			return
		}
		if err != nil || got != want.UnixMicro() {
			t.Fatalf("got %d (%v), want %d", got, err, want.UnixMicro())
		}
	})
}

func TestDateOrder(t *testing.T) {
	for order, want := range map[string]string{"dmy": "2024-04-03 <nil>", "mdy": "2024-03-04 <nil>",
		"": "1970-01-01 could have the day or the month first; set date_order to dmy or mdy"} {
		micros, err := (&Parser{zone: time.UTC, order: order}).Parse([]byte("03/04/2024"))
		if got := fmt.Sprint(time.UnixMicro(micros).UTC().Format(time.DateOnly), " ", err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
