package eventfile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/headcount/headcount/config"
)

func read(cfg *config.Config, content string) (values []string, err error) {
	err = Reader{Config: cfg, Warn: func(string) {}, Each: func(_ int, value []byte) error {
		values = append(values, string(value))
		return nil
	}}.Read(strings.NewReader(content))
	return values, err
}

func load(t testing.TB, overrides map[string]any) *config.Config {
	cfg, err := config.Load("", overrides)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestOrdinarySavesGiveTheSameEvents(t *testing.T) {
	const one, two = `{"place":"café","type":"check_in","user":"007"}`, `{"type":"check_in","user":"8"}`
	const table = "type,user,place\ncheck_in,007,café\ncheck_in,8,\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(table, ",", "\t"))
	cfg := load(t, nil)
	for _, content := range []string{
		one + "\n" + two, "\uFEFF\r\n" + one + "\r\n\r\n" + two + "\r\n", zipped(one + "\n" + two), "[\n " + one + ",\n " + two + "\n]\n",
		strings.ReplaceAll(one+two, "{", "{\n  "),
		"[" + one + "," + two + "]", "type,user,place\rcheck_in,007,café\rPlace,type,user\r,check_in,8\n",
		table, zipped(table), wide, strings.ReplaceAll(table, "\n", "\r"),
		"\uFEFFsep=;\r\nCheck-ins, by \"type\";;\r\n;;\r\n Type ;USER;\"Place\";\r\ncheck_in; 007 ;café;\r\n;;;\r\n\r\ncheck_in;８\r\n",
		"type|user|place\ncheck_in|\"=\"\"007\"\"\"|café\ntype|user|place\ncheck_in|8.0|NULL",
	} {
		if got, err := read(cfg, content); err != nil || fmt.Sprint(got) != fmt.Sprint([]string{one, two}) {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
}

func TestColumnsFollowTheFields(t *testing.T) {
	cfg := load(t, map[string]any{"fields.user": "kafka:key,actor.userId", "fields.type": "eventName"})
	got, err := read(cfg, "Event Name,user,geo.city\nx,7,y")
	if want := `[{"actor":{"userId":"7"},"eventName":"x","geo":{"city":"y"}}]`; err != nil || fmt.Sprint(got) != want {
		t.Error(got, err)
	}
}

func TestCellsAndRowsAsProgramsWriteThem(t *testing.T) {
	plain, tabbed := load(t, nil), tabbedTopic(t, "type,ts,a.b")
	shop := load(t, map[string]any{
		"fields.user": "userId,user_id", "fields.visitor": "device,userId", "erase.fields": "user,visitor", "fields.count": "no_count",
		"fields.ts": "when", "metrics.visitors.member": "visitor", "metrics.views.by": "paid", "metrics.views.where": "when != nil",
		"ignore.bots.field": "user_agent", "ignore.bots.contains": "bot", "metrics.comments.text": "body",
	})
	for _, c := range []struct {
		cfg           *config.Config
		content, want string
	}{
		{plain, "type,count\nlike,1.250E+03", `{"count":"1250","type":"like"}`},
		{plain, "type,count\nlike,1.2507500E+03", `{"count":"1250.75","type":"like"}`},
		{plain, "type,count\nlike,7.000000000000000000e+00", `{"count":"7","type":"like"}`},
		{shop, "type,userId,user_id,device\nx,nan,7,None", `{"type":"x","user_id":"7"}`},
		{shop, "type,item,count\nlike,a,9000", `{"count":"9000","item":"a","type":"like"}`},
		{shop, "item,paid,User Agent\nTrue,TRUE,x", `{"item":"True","paid":"true","user_agent":"x"}`},
		{shop, "type,body\nx,N/A", `{"body":"N/A","type":"x"}`},
		{shop, "type,when\nx,13/03/2024", `{"type":"x","when":"2024-03-13"}`},
		{plain, "item,text\n\"[\"\"a\"\", 7]\",[1]", `{"item":["a","7"],"text":"[1]"}`},
		{plain, `type;item` + "\n" + `x;['it\'s','\\']` + "\nx;[draft]", `{"item":["it's","\\"],"type":"x"}|{"item":"[draft]","type":"x"}`},
		{plain, "type,page,page.title\nx,/a,A", `{"page":"/a","page.title":"A","type":"x"}`},
		{plain, "item,ts,count\ntotal,2024-03-07,1\nTotal,,1", `{"count":"1","item":"total","ts":"2024-03-07"}`},
		{tabbed, "ts\ttype\ta.b\n\tx\ty", `{"a.b":"y","type":"x"}`},
		{tabbed, "Title\t\t\ntype\tts\ta.b\nx\t1\t\"y\"\ntype\tts\ta.b\nTotal\t\t1", "x\t1\t\"y\""},
		{tabbed, "\"x\"\t1\t\"a \"\"b\"\"\"", "x\t1\ta \"b\""},
	} {
		if got, err := read(c.cfg, c.content); err != nil || strings.Join(got, "|") != c.want {
			t.Errorf("%q gives %q, %v", c.content, got, err)
		}
	}
}

func TestDoubtfulFilesNameTheCause(t *testing.T) {
	cfg := load(t, map[string]any{"metrics.likes.amount": "claps"})
	for content, cause := range map[string]string{
		"title\ntype,ts\nlike,03/04/2024": `line 3: ts "03/04/2024" could have the day or the month first; ` +
			"set date_order",
		"type,ts\nlike,45358.5":                                    "format the column as a date",
		"type,user\nlike,1.23457E+15":                              "rounded",
		"type,ts\nlike,4.53585E+04":                                "format the column as a date",
		"type;claps\nlike;1.000":                                   "thousands",
		"type,user\nlike,#REF!":                                    "error",
		"type,ts\nlike,03072024":                                   "too small",
		"type,ts\nlike,13/03/2024\nlike,03/14/2024":                "another order",
		"type;user\nlike;1,001":                                    "thousands",
		"type,page\npage_view,/caf\xe9":                            "CSV UTF-8",
		"type,page\npage_view,/a,b":                                "3 cells",
		"type,page\npage_view,\"/a\nlike,b":                        "line 2",
		"type,page\nx,\"" + strings.Repeat("x", maxLineBytes+9999): "left open",
		"type,user,User\n":                                         "two columns",
		"page_view,/a":                                             "no header",
		"PK\x03\x04":                                               "workbook",
		"[\n{},\n{}":                                               "does not end",
		zipped("type,page\nx,y\n")[:25]:                            "unexpected EOF",
	} {
		if _, err := read(cfg, content); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60q gives %v, want %q", content, err, cause)
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("a.b,a\nlike,13/04/2024,7.0,\"x\"\"\",y\n")
	cfg, tabbed := load(f, nil), tabbedTopic(f, "type,ts")
	f.Fuzz(func(t *testing.T, rest string) {
		_, _ = read(cfg, rest)
		_, _ = read(tabbed, rest)
		values, _ := read(cfg, "type,ts,user,item\ntype,"+rest)
		for _, value := range values {
			if !json.Valid([]byte(value)) {
				t.Errorf("%q is not JSON", value)
			}
		}
	})
}
