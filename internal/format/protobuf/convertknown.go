package protobuf

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// buildScalar fills a well-known scalar other than a wrapper.
func (m *message) buildScalar(into protoreflect.Message, text string) error {
	switch m.shape {
	case timestamp:
		t, ok := toTime(text)
		if !ok || t.Unix() < minSeconds || t.Unix() > maxSeconds {
			return errors.New("must be an RFC 3339 time or an epoch number, in the years 1 to 9999 and no finer than a nanosecond")
		}
		m.setParts(into, t.Unix(), int32(t.Nanosecond()))
	case duration:
		seconds, nanos, ok := toSeconds(toNumber(strings.TrimSuffix(text, "s")), billion)
		if !ok {
			return errors.New("must be a number of seconds, no finer than a nanosecond")
		}
		m.setParts(into, seconds, int32(nanos))
	case date:
		var year, month, day uint32
		_, err := fmt.Sscanf(text, dateLayout, &year, &month, &day)
		if err != nil || !isDate(year, month, day) || fmt.Sprintf(dateLayout, year, month, day) != text {
			return errors.New("must be a date such as 2024-03-07")
		}
		m.setParts(into, int32(year), int32(month), int32(day))
	default:
		unscaled, scale, ok := toDecimal(text)
		if !ok {
			return fmt.Errorf("must be a number that fits %d bytes and %d decimals", maxDecimalBytes, maxDecimalScale)
		}
		m.setParts(into, unscaled, uint32(0), int32(scale)) // A precision of 0 sets no limit.
	}
	return nil
}

// tooFine matches the decimals that time.Parse would drop.
var tooFine = regexp.MustCompile(`[.,][0-9]{9}0*[1-9]`)

func toTime(text string) (time.Time, bool) {
	x := toNumber(text)
	if x == nil {
		t, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
		return t, err == nil && !tooFine.MatchString(text)
	}
	size := new(big.Rat).Abs(x)
	unit := int64(billion)
	for limit := int64(1e11); unit > 1 && size.Cmp(big.NewRat(limit, 1)) >= 0; limit *= 1000 {
		unit /= 1000
	}
	seconds, nanos, ok := toSeconds(x, unit)
	return time.Unix(seconds, nanos), ok
}

// toSeconds splits a count of units, each so many nanoseconds long. Both parts have its sign. x may be nil.
func toSeconds(x *big.Rat, unit int64) (seconds, nanos int64, ok bool) {
	if x == nil {
		return 0, 0, false
	}
	total := new(big.Rat).Mul(x, big.NewRat(unit, 1))
	whole, rest := new(big.Int).QuoRem(total.Num(), big.NewInt(billion), new(big.Int))
	return whole.Int64(), rest.Int64(), total.IsInt() && whole.IsInt64()
}

// toDecimal keeps the decimals that were typed. Trailing zeros move into the scale only if the number would not fit otherwise.
func toDecimal(text string) (unscaled []byte, scale int, ok bool) {
	groups := numeral.FindStringSubmatch(text)
	if groups == nil {
		return nil, 0, false
	}
	exponent, _ := strconv.Atoi(groups[3])
	digits := groups[1] + groups[2]
	for scale = len(groups[2]) - exponent; ; scale-- {
		n, _ := new(big.Int).SetString("0"+digits, 10)
		if text[0] == '-' {
			n.Neg(n)
		}
		unscaled = twosComplement(n)
		if ok = isDecimal(unscaled, scale); ok || !strings.HasSuffix(digits, "0") {
			return unscaled, scale, ok
		}
		digits = digits[:len(digits)-1]
	}
}

func twosComplement(n *big.Int) []byte {
	negative := n.Sign() < 0
	if negative {
		n = new(big.Int).Not(n)
	}
	b := n.FillBytes(make([]byte, n.BitLen()/8+1))
	if negative {
		for i := range b {
			b[i] = ^b[i]
		}
	}
	return b
}
