package decimal

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
	"testing"
)

var plain = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func FuzzParse(f *testing.F) {
	for _, text := range []string{"12.50", "0.29", "-0.07", " 7.25 ", "+5", ".5", "5.", "30.000", "1.255e1", "1E+2", "0e999", "1e-3",
		"19.999", "12,50", "$3", "1 000", "", ".", "-", "1e", "1.2.3", "NaN", "0x10", "9999999999999999.99", "1e17",
		"0.30000000000000004"} {
		f.Add(text, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, digits uint8) {
		scale := int(digits) % (MaxScale + 1)
		got, err := Parse([]byte(text), scale)
		shape := plain.FindStringSubmatch(strings.TrimSpace(text))
		if shape != nil && len(shape[2]) > 5 {
			return // too slow for big.Rat
		}
		want, wantErr := int64(0), ErrSyntax
		if shape != nil {
			exact, _ := new(big.Rat).SetString(shape[0])
			exact.Mul(exact, big.NewRat(Unit(scale), 1))
			switch {
			case !exact.IsInt():
				wantErr = ErrScale
			case exact.Num().CmpAbs(big.NewInt(1e18)) >= 0:
				wantErr = errRange
			default:
				want, wantErr = exact.Num().Int64(), nil
			}
		}
		if got != want || !errors.Is(err, wantErr) {
			t.Fatalf("%q at scale %d: got %d, %v; want %d, %v", text, scale, got, err, want, wantErr)
		}
		if printed := Format(got, scale); printed != big.NewRat(got, Unit(scale)).FloatString(scale) {
			t.Fatalf("%d at scale %d is printed as %s", got, scale, printed)
		}
	})
}
