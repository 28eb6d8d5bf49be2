package format

import "testing"

func TestDecimalsAreExactAndShortest(t *testing.T) {
	for _, c := range []struct {
		unscaled string
		scale    int
		want     string
		typ      Type
	}{
		{"", 2, "0", Integer},
		{"\x00", -2, "0", Integer},
		{"\x04\xb0", 2, "12", Integer},
		{"\x04\xb0", 3, "1.2", Fraction},
		{"\x04\xb0", 4, "0.12", Fraction},
		{"\xfb\x1e", 5, "-0.0125", Fraction},
		{"\x80", 0, "-128", Integer},
		{"\x07", -3, "7000", Integer},
	} {
		if got, typ := AppendDecimal(nil, []byte(c.unscaled), c.scale); string(got) != c.want || typ != c.typ {
			t.Errorf("%x at scale %d is %s, %v; want %s, %v", c.unscaled, c.scale, got, typ, c.want, c.typ)
		}
	}
}
