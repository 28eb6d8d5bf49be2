package times

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/spelling"
)

// Times as logs, mail, spreadsheets and languages print them. They are rewritten as ISO 8601,
// which costs a few microseconds.

var (
	weekday    = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? `)
	dateShapes = []*regexp.Regexp{
		regexp.MustCompile(`^(?P<y>\d{4})[-/.](?P<m>\d\d?|[A-Z]{3,})[-/.](?P<d>\d\d?)(?P<rest>\D.*)?$`),
		regexp.MustCompile(`^(?P<d>\d\d?)(ST|ND|RD|TH|\.)?[-/ ]?(?P<m>[A-Z]{3,})\.?,?[-/ ]?(?P<y>\d{4}|\d\d)(?P<rest>\D.*)?$`),
		regexp.MustCompile(`^(?P<m>[A-Z]{3,})\.? (?P<d>\d\d?)(ST|ND|RD|TH)?,? (?P<y>\d{4})(?P<rest>\D.*)?$`),
		regexp.MustCompile(`^(?P<m>[A-Z]{3}) (?P<d>\d\d?)(?P<rest> .*) (?P<y>\d{4})$`),
	}
	clockShape = regexp.MustCompile(`^(?:(?:[T:]|,? (?:AT )?)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)?(?: ?([AP])\.?M\b\.?)?)?` +
		` ?(Z|UTC?|GMT)? ?([+-]\d\d?(?::?\d\d)?)?(?::00)?( [A-Z]{2,5}| [+-]\d+)?( \(.*\))?(?: M=[+-][\d.]+)?$`)
	zoneName = regexp.MustCompile(`(?: |\[)([A-Z][A-Za-z]+(?:/[A-Za-z][\w+-]*)+)\]?$|\[(UTC|GMT)\]$`)

	errZone = errors.New("has a zone that is unknown or ambiguous; give an offset, UTC, or a name such as Asia/Kolkata")
)

func (p *Parser) parseWritten(text string) (int64, error) {
	var named string
	if found := zoneName.FindStringSubmatch(text); found != nil {
		text, named = strings.TrimSuffix(text, found[0]), found[1]+found[2]
	}
	text = strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(text, "\u2212", "-"))), " ")
	text, err := spelling.YearFirst(weekday.ReplaceAllString(text, ""), p.order)
	if err != nil {
		return 0, err
	}
	date, rest := splitDate(text)
	found := clockShape.FindStringSubmatch(rest)
	if date == "" || found == nil || found[4] == "Z" && found[5] != "" {
		return 0, errTime
	}
	hour, _ := strconv.Atoi(found[1])
	half, utc, offset, abbreviation := found[3], found[4], found[5], found[6]+found[7]
	if half != "" {
		if hour < 1 || hour > 12 {
			return 0, errTime
		}
		hour = hour%12 + map[string]int{"P": 12}[half]
	}
	if offset == "" && (utc != "" || abbreviation == " (UTC)" || abbreviation == " (GMT)") {
		offset = "Z"
	}
	in := p
	if offset == "" && named+abbreviation != "" {
		if in = p.named(named); in == nil {
			return 0, errZone
		}
	}
	if found[1]+offset == "" {
		return in.parseDate([]byte(date))
	}
	return in.parseDate(fmt.Appendf(nil, "%sT%02d%s%s", date, hour, cmp.Or(found[2], ":00"), offset))
}

func splitDate(text string) (date, rest string) {
	for _, shape := range dateShapes {
		if found := shape.FindStringSubmatch(text); found != nil {
			part := func(name string) string { return found[shape.SubexpIndex(name)] }
			if len(part("y")) == 2 && strings.HasPrefix(part("rest"), ":") {
				continue // that is the hour, and there is no year
			}
			month := part("m")
			for m := time.January; m <= time.December; m++ {
				if strings.HasPrefix(strings.ToUpper(m.String()), month) {
					month = strconv.Itoa(int(m))
				}
			}
			return spelling.FullYear(part("y")) + "-" + month + "-" + part("d"), part("rest")
		}
	}
	return "", ""
}

// named returns the parser of an IANA zone, or nil.
func (p *Parser) named(name string) *Parser {
	if p.others[name] == nil {
		zone, err := time.LoadLocation(name)
		if err != nil || name == "" {
			return nil
		}
		if p.others == nil {
			p.others = map[string]*Parser{}
		}
		p.others[name] = &Parser{zone: zone, starts: p.starts}
	}
	return p.others[name]
}
