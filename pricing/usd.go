package pricing

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// USD is an amount in billionths of a dollar, so that sums never drift. In
// JSON it is a plain decimal number of dollars.
type USD int64

const (
	// Dollar is one US dollar.
	Dollar USD = 1_000_000_000

	usdDecimals = 9
)

// ParseUSD reads a decimal number of dollars such as "0.0035", "$2" or
// "1e-7". Digits beyond a billionth are rounded.
func ParseUSD(text string) (USD, error) {
	number := strings.TrimSpace(text)
	if unsigned, negative := strings.CutPrefix(number, "-$"); negative {
		number = "-" + unsigned
	}
	number = strings.TrimPrefix(number, "$")
	// big.Rat also reads fractions and other bases, and is slow on a huge exponent.
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	if strings.Trim(number, "0123456789.eE+-") != "" || len(exponent) > len("-999") {
		return 0, notAnAmount(text)
	}
	exact, ok := new(big.Rat).SetString(number)
	if !ok {
		return 0, notAnAmount(text)
	}
	billionths, err := strconv.ParseInt(strings.Replace(exact.FloatString(usdDecimals), ".", "", 1), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is too large an amount of dollars", text)
	}
	return USD(billionths), nil
}

func notAnAmount(text string) error {
	return fmt.Errorf("%.40q is not an amount of dollars; write it like 1.25", text)
}

// Decimal is the exact number of dollars, without trailing zeros: "0.0035".
func (u USD) Decimal() string {
	padded := big.NewRat(int64(u), int64(Dollar)).FloatString(usdDecimals)
	return strings.TrimSuffix(strings.TrimRight(padded, "0"), ".")
}

// String is the exact amount with at least two decimals: "$0.0035", "$2.50".
func (u USD) String() string {
	number, negative := strings.CutPrefix(u.Decimal(), "-")
	whole, fraction, _ := strings.Cut(number, ".")
	text := "$" + whole + "." + fraction + "00"[min(len(fraction), 2):]
	if negative {
		return "-" + text
	}
	return text
}

// Float is the nearest float64 number of dollars.
func (u USD) Float() float64 { return float64(u) / float64(Dollar) }

// MarshalJSON writes the exact number of dollars.
func (u USD) MarshalJSON() ([]byte, error) { return []byte(u.Decimal()), nil }

// UnmarshalJSON reads a number of dollars, quoted or not.
func (u *USD) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	// A report reads millions of amounts as MarshalJSON wrote them, and would
	// take half as long again if each went through math/big.
	if whole, fraction, _ := strings.Cut(string(data), "."); whole != "" && len(fraction) <= usdDecimals {
		if billionths, err := strconv.ParseUint(whole+fraction+"000000000"[len(fraction):], 10, 63); err == nil {
			*u = USD(billionths)
			return nil
		}
	}
	amount, err := ParseUSD(strings.Trim(string(data), `"`))
	if err != nil {
		return err
	}
	*u = amount
	return nil
}

// scale returns u × numerator / denominator, rounded. None may be negative.
func (u USD) scale(numerator, denominator int64) (scaled USD, fits bool) {
	high, low := bits.Mul64(uint64(u), uint64(numerator))
	low, carry := bits.Add64(low, uint64(denominator)/2, 0)
	if high += carry; high >= uint64(denominator) {
		return 0, false
	}
	quotient, _ := bits.Div64(high, low, uint64(denominator))
	return USD(quotient), quotient <= math.MaxInt64
}
