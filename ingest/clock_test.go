package ingest

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTimes(t *testing.T) {
	const ny, chile = "America/New_York", "America/Santiago"
	decoders := map[string]*Decoder{}
	for _, c := range []struct{ zone, ts, utc, day string }{
		{"UTC", `1720000000`, "2024-07-03T09:46:40Z", "2024-07-03"},
		{"UTC", `"1720000000123"`, "2024-07-03T09:46:40.123Z", "2024-07-03"},
		{"UTC", `1720000000123456`, "2024-07-03T09:46:40.123456Z", "2024-07-03"},
		{"UTC", `1720000000123456789`, "2024-07-03T09:46:40.123456Z", "2024-07-03"},
		{"UTC", `1701011012.125`, "2023-11-26T15:03:32.125Z", "2023-11-26"},
		{"UTC", `1.720000000123E12`, "2024-07-03T09:46:40.123Z", "2024-07-03"},
		{"UTC", `0`, "1970-01-01T00:00:00Z", "1970-01-01"},
		{"UTC", `"2149-06-06"`, "2149-06-06T00:00:00Z", "2149-06-06"},
		{"UTC", `20240229`, "2024-02-29T00:00:00Z", "2024-02-29"},
		{"UTC", `"20240703T013000+0530"`, "2024-07-02T20:00:00Z", "2024-07-02"},
		{"UTC", `" 2024-07-03 01:02:03,5 -07 "`, "2024-07-03T08:02:03.5Z", "2024-07-03"},
		{"UTC", `"2016-12-31T23:59:60Z"`, "2016-12-31T23:59:59Z", "2016-12-31"},
		{"UTC", `"2024-07-03T24:00"`, "2024-07-04T00:00:00Z", "2024-07-04"},
		{"UTC", `"2024/3/17 10:00"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"17.03.2024 10:00"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"3/17/2024 10:00:00 AM"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"3/17/2024, 3:30\u202fpm +0530"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"Sun, 17 Mar 2024 10:00:00 GMT"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"17/Mar/2024:11:00:00 +0100"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"March 17th, 2024 at 10 am"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"17-Mar-24 10:00"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"Sun Mar 17 10:00:00 UTC 2024"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"Sun Mar 17 2024 11:00:00 GMT+0100 (Central European Standard Time)"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"2024-03-17 10:00:00 UTC"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"2024-03-17 15:45:00 +0545 +0545"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"2024-03-17 11:00:00 +0100 CET m=+0.01"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"2024-03-17T11:00+01:00[Europe/Paris]"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"2024-03-17 23:45 Pacific/Chatham"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"2024-03-17T06:30:00\u221203:30"`, "2024-03-17T10:00:00Z", "2024-03-17"},
		{"UTC", `"12/12/2024 12:05 AM"`, "2024-12-12T00:05:00Z", "2024-12-12"},
		{"Asia/Shanghai", `"2024-07-03T16:00:00Z"`, "2024-07-03T16:00:00Z", "2024-07-04"},
		{"Asia/Shanghai", `"2024-07-03"`, "2024-07-02T16:00:00Z", "2024-07-03"},
		{ny, `"2024-01-10 04:30 (UTC)"`, "2024-01-10T04:30:00Z", "2024-01-09"},
		{ny, `"2024-01-10T04:30:00Z"`, "2024-01-10T04:30:00Z", "2024-01-09"},
		{ny, `"2024-07-10T04:30:00Z"`, "2024-07-10T04:30:00Z", "2024-07-10"},
		{ny, `"2024-03-10T02:30:00"`, "2024-03-10T07:30:00Z", "2024-03-10"}, // skipped
		{ny, `"2024-11-03T01:30:00"`, "2024-11-03T05:30:00Z", "2024-11-03"}, // repeated
		{chile, `"2024-09-08"`, "2024-09-08T04:00:00Z", "2024-09-08"},       // no midnight
	} {
		if decoders[c.zone] == nil {
			decoders[c.zone] = decoder(t, settings{"timezone": c.zone})
		}
		r := decoders[c.zone].Decode(&Record{Time: -1, Value: []byte(`{"type":"like","item":1,"ts":` + c.ts + `}`)})[0]
		utc := time.UnixMicro(r.Event.Time).UTC().Format(time.RFC3339Nano)
		day := time.Unix(int64(r.Event.Day)*secondsPerDay, 0).UTC().Format(time.DateOnly)
		if r.Err != nil || utc != c.utc || day != c.day {
			t.Errorf("%+v: got %s, %s, %v", c, utc, day, r.Err)
		}
	}
}

func TestBadTimes(t *testing.T) {
	c := clock{zone: time.UTC}
	for _, text := range []string{
		" ", "-1", "1e99", "99999999999", "99999999999999999999", "1969-12-31", "2149-06-07", "2023-02-29", "2024-13-01", "2024-07",
		"2024-07-03T25:00", "2024-07-03T24:01", "2024-07-03T10:60", "2024-07-03T10:", "2024-07-03T10:00:00+19",
		"2024-07-03T10:00:00Z+01", "2024-07-03T10:00:00+01:", "2024-07-031", "2024-07-03T10:00:00 tomorrow",
		"7 Mar 10:15", "2024-03-07T20-15", "2024-03-07 23:00 (PST)", "03/04/2024", "13/04/24", "13/13/2024", "2024-07-03 10:00 IST", "2024-07-03 10:00 Mars/Base", "2024-07-03 13:00 PM", "31 Feb 2024", "7 Foo 2024",
	} {
		micros, err := c.parse([]byte(text))
		if err == nil {
			_, err = c.day(micros)
		}
		if err == nil {
			t.Errorf("%q was read as %v", text, time.UnixMicro(micros).UTC())
		}
	}
}

// A replay starts with another cached offset, and must decide the same.
func TestClockForgetsEarlierTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone, err := time.LoadLocation(rapid.SampledFrom([]string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Pacific/Apia"}).Draw(t, "zone"))
		if err != nil {
			t.Fatal(err)
		}
		warm := clock{zone: zone}
		_, at := time.Date(rapid.IntRange(2005, 2060).Draw(t, "year"), 11, 1, 0, 0, 0, 0, zone).ZoneBounds()
		if at.IsZero() {
			at = time.UnixMilli(recordTime).In(zone)
		}
		for _, minutes := range rapid.SliceOf(rapid.IntRange(-3000, 3000)).Draw(t, "minutes") {
			text := at.Add(time.Duration(minutes) * time.Minute).Format(time.DateTime)
			got, _ := warm.parse([]byte(text))
			want, _ := (&clock{zone: zone}).parse([]byte(text))
			day, err := warm.day(got)
			if date := time.Unix(int64(day)*secondsPerDay, 0).UTC().Format(time.DateOnly); err != nil || got != want || date != text[:10] {
				t.Fatalf("%s: got %d on %s (%v), want %d", text, got, date, err, want)
			}
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2024-07-03T09:46:40.123456789+05:30", "1969-12-31T23:59:59.5Z", "1.72e9", "20240703094640", "2024-07-03 9:46", "Sun, 17 Mar 2024 1:00 PM GMT+1", "17.03.2024 Asia/Tokyo"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || len(text) > maxTimeBytes {
			return
		}
		c := clock{zone: time.UTC}
		got, err := c.parse([]byte(text))
		want, wantErr := time.Parse(time.RFC3339, text)
		// Go also takes offsets that no zone has, and 60 as their minutes.
		if _, offset := want.Zone(); wantErr != nil || offset > 18*3600 || offset <= -13*3600 || text[len(text)-2:] == "60" {
			return
		}
		must(t, err)
		equal(t, got, want.UnixMicro())
	})
}
