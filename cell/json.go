package cell

import (
	"fmt"
	"unicode/utf8"
)

// MarshalJSON returns what [Value.AppendJSON] appends.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// AppendJSON appends v as JSON: a finite number bare and with every digit, a
// Boolean bare, NULL as null, and all else as a string.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.form {
	case null:
		return append(dst, "null"...)
	case text:
		return appendQuoted(dst, v.s)
	case integer, scaled:
		return appendScaled(dst, v.n, int(v.scale))
	case longDecimal, boolean:
		return v.Append(dst)
	case float32Bits, float64Bits, decFloat:
		s := v.String()
		if s == "NaN" || s == "Infinity" || s == "-Infinity" {
			return appendQuoted(dst, s)
		}
		return append(dst, s...)
	default:
		return appendQuoted(dst, v.String())
	}
}

// isPlain marks the bytes that stand for themselves in a JSON string.
var isPlain = func() (plain [256]bool) {
	for b := ' '; b <= '~'; b++ {
		plain[b] = b != '"' && b != '\\'
	}
	return plain
}()

func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	plain := 0
	for plain < len(s) && isPlain[s[plain]] {
		plain++
	}
	dst = append(dst, s[:plain]...)
	for _, r := range s[plain:] {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029': // some readers end a line at the last three
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
