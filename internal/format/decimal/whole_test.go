package decimal

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"testing"
)

func FuzzWhole(f *testing.F) {
	for _, seed := range []string{"7.0", "2.3456789E7", "1.23457e+06", "-9007199254740992.0", "70e-1", "7.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || !json.Valid([]byte(text)) || strings.Contains(strings.ToLower(text), "e") && len(text) > 30 || x == 0 {
			return
		}
		exact, _ := new(big.Rat).SetString(text)
		n, ok := Whole([]byte(text))
		switch {
		case ok && (exact.Cmp(big.NewRat(n, 1)) != 0 || float64(n+1) == x || float64(n-1) == x):
			t.Fatalf("%s is not surely %d", text, n)
		case !ok && exact.IsInt() != MayBeRounded([]byte(text)) && max(x, -x) < 1e18:
			t.Fatalf("%s is refused for the wrong reason", text)
		}
	})
}
