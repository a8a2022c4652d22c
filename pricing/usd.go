package pricing

import (
	"fmt"
	"math"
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
	maxExponent = 400
)

// ParseUSD reads a decimal number of dollars such as "0.0035", "$2" or
// "1e-7". Digits beyond a billionth are rounded.
func ParseUSD(text string) (USD, error) {
	number, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	number = strings.TrimPrefix(number, "$")
	exponent := 0
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		var err error
		if exponent, err = strconv.Atoi(number[i+1:]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return 0, notAnAmount(text)
		}
		number = number[:i]
	}
	whole, fraction, _ := strings.Cut(number, ".")
	digits := whole + fraction
	if !allDigits(digits) {
		return 0, notAnAmount(text)
	}
	amount, fits := leadingDigits(digits, len(whole)+exponent+usdDecimals)
	if !fits {
		return 0, fmt.Errorf("%.40q is too large an amount of dollars", text)
	}
	if negative {
		amount = -amount
	}
	return USD(amount), nil
}

func notAnAmount(text string) error {
	return fmt.Errorf("%.40q is not an amount of dollars; write it like 1.25", text)
}

// leadingDigits reads the first n digits, padded with zeros and rounded by the next.
func leadingDigits(digits string, n int) (value int64, fits bool) {
	for i := range n {
		var digit int64
		if i < len(digits) {
			digit = int64(digits[i] - '0')
		}
		if value > (math.MaxInt64-digit)/10 {
			return 0, false
		}
		value = value*10 + digit
	}
	if n >= 0 && n < len(digits) && digits[n] >= '5' {
		return value + 1, value < math.MaxInt64
	}
	return value, true
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// Decimal is the exact number of dollars, without trailing zeros: "0.0035".
func (u USD) Decimal() string {
	sign, size := "", uint64(u)
	if u < 0 {
		sign, size = "-", -size
	}
	whole := sign + strconv.FormatUint(size/uint64(Dollar), 10)
	// Adding a dollar and dropping its digit pads the fraction with zeros.
	fraction := strings.TrimRight(strconv.FormatUint(size%uint64(Dollar)+uint64(Dollar), 10)[1:], "0")
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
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
