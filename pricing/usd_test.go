package pricing

import (
	"encoding/json"
	"math"
	"math/big"
	"strings"
	"testing"
)

func TestParseUSD(t *testing.T) {
	for text, want := range map[string]string{
		"0": "$0.00", "2.5": "$2.50", "$0.0035": "$0.0035", ".5": "$0.50", "-$1": "-$1.00", "1e-7": "$0.0000001", "1.5E+3": "$1500.00",
		"0.0035000000000000005": "$0.0035", "0.0000000015": "$0.000000002", "1e-30": "$0.00", "9223372036.854775807": "$9223372036.854775807",
	} {
		if amount, err := ParseUSD(text); err != nil || amount.String() != want {
			t.Errorf("ParseUSD(%q) = %s, %v; want %s", text, amount, err, want)
		}
	}
	for _, text := range []string{"", ".", "1,5", "1.2.3", "NaN", "1e", "--1", "1e10", "9223372036.8547758075", "1e99999999999", "1/2", "0x10", "1_0", "1e-999999"} {
		if amount, err := ParseUSD(text); err == nil {
			t.Errorf("ParseUSD(%q) = %s, want an error", text, amount)
		}
	}
}

func FuzzParseUSD(f *testing.F) {
	for _, seed := range []string{"0.0035", "-$12", "1e-7", "9223372036.854775807", "0.0000000005"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := ParseUSD(text)
		if err != nil {
			return
		}
		exact, ok := new(big.Rat).SetString(strings.Replace(strings.TrimSpace(text), "$", "", 1))
		if !ok {
			t.Fatalf("%q is no number, but read as %s", text, amount)
		}
		miss := exact.Sub(exact, big.NewRat(int64(amount), int64(Dollar)))
		if miss.Abs(miss).Cmp(big.NewRat(1, 2*int64(Dollar))) > 0 {
			t.Fatalf("%q read as %s", text, amount)
		}
	})
}

func TestUSDSurvivesJSON(t *testing.T) {
	for _, amount := range []USD{0, 1, -1, 3_500_000, Dollar, math.MaxInt64} {
		var back USD
		data, err := json.Marshal(amount)
		if err == nil {
			err = json.Unmarshal(data, &back)
		}
		if err != nil || back != amount || strings.ContainsAny(string(data), `e"`) {
			t.Errorf("%d became %s, then %d: %v", amount, data, back, err)
		}
	}
}

func FuzzJSONReadsAsParseUSDDoes(f *testing.F) {
	for _, seed := range []string{"0.0035", "12", "-1.5", "1e-7", "1.5e3", "0.0000000015", "9223372036.854775808", "", ".", "1.-5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got USD
		err := got.UnmarshalJSON([]byte(text))
		want, wantErr := ParseUSD(strings.Trim(text, `"`))
		if text != "null" && (got != want || (err == nil) != (wantErr == nil)) {
			t.Fatalf("%q read as %s, %v; want %s, %v", text, got, err, want, wantErr)
		}
	})
}
