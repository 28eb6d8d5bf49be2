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

func TestWidenedFloatsGiveTheirCents(t *testing.T) {
	for cents := int64(1); cents < 6_500_000; cents += 37 { // past that, one such as 65541.4375 may have been meant
		text := strconv.FormatFloat(float64(float32(cents)/100), 'g', -1, 64)
		if got, err := ParseNoisy([]byte(text), 2); err != nil || got != cents {
			t.Fatalf("%s gives %d, %v; want %d", text, got, err, cents)
		}
	}
}

func TestNoiseAloneIsZero(t *testing.T) {
	if got, err := ParseNoisy([]byte("5.551115123125783e-17"), 2); err != nil || got != 0 {
		t.Errorf("0.1 + 0.2 - 0.3 gives %d, %v", got, err)
	}
}

func TestDigitsThatWereMeantAreNoNoise(t *testing.T) {
	for _, text := range []string{"12.505", "12.500000000001", "0.3333333333333333", "1e-9", "12.500001000000001",
		"12.125", "131072.125", "600000.125", "1000000.125"} {
		if got, err := ParseNoisy([]byte(text), 2); err == nil {
			t.Errorf("%s gives %d", text, got)
		}
	}
}
