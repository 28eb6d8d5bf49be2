package decimal

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestArithmeticOnPricesGivesTheirCents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		price, quantity, off := random.Int64N(1_000_000), 1+random.Int64N(200), random.Int64N(1_000_000)
		x := float64(float64(price)/100*float64(quantity)) - float64(off)/100
		text := strconv.FormatFloat(x, 'g', -1, 64)
		if got, err := ParseNoisy([]byte(text), 2); err != nil || got != price*quantity-off {
			t.Fatalf("%s gives %d, %v; want %d", text, got, err, price*quantity-off)
		}
	}
}

func TestDigitsThatWereMeantAreNoNoise(t *testing.T) {
	for _, text := range []string{"12.505", "12.500000000001", "0.3333333333333333", "1e-9", "12.500001000000001"} {
		if got, err := ParseNoisy([]byte(text), 2); err == nil {
			t.Errorf("%s gives %d", text, got)
		}
	}
}
