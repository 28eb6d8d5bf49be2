package calendar

import (
	"fmt"
	"testing"
)

func TestDays(t *testing.T) {
	for text, want := range map[string]string{"2024-03-07": "2024-03-07", "2024/3/7": "2024-03-07", "2024.03.07": "2024-03-07",
		"20240307":   "2024-03-07",
		"2149-06-06": "2149-06-06", "2149-06-07": "", "1969-12-31": "", "07/03/2024": "", "2024-02-30": "", "": ""} {
		if day, err := ParseDay(text); (err == nil) != (want != "") || err == nil && day.String() != want {
			t.Errorf("%q gives %v, %v", text, day, err)
		}
	}
}

func TestWorkdays(t *testing.T) {
	month, _ := ParseMonth("2024-02")
	w, err := NewWorkdays([]string{"Sat-mon", "wednesday"}, []string{"2024-02-04"})
	got := fmt.Sprint(w.In(Span{month.From, month.From + 6}), month.To, err)
	if got != "[2024-02-03 2024-02-05 2024-02-07] 2024-02-29 <nil>" {
		t.Error(got)
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{"2024-03-07", "mon-fri", "*/5 * * * *", "@every 1m", "TZ=UTC", "0 0 30 2 *"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = NewWorkdays([]string{text}, nil)
		_, _ = Schedule(text)
		if day, err := ParseDay(text); err == nil {
			if again, _ := ParseDay(day.String()); again != day {
				t.Errorf("%q is %v, and then %v", text, day, again)
			}
		}
	})
}
