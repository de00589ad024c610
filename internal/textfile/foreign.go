package textfile

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/charmap"
)

// Errors for files that are known by their first bytes to be no text that can be read.
var (
	ErrForeign = errors.New("the file is not text in UTF-8, UTF-16 or Windows-1252")
	ErrEBCDIC  = fmt.Errorf("%w but in EBCDIC, as after a transfer in binary mode or with no STMFCCSID(1208)", ErrForeign)
)

// signatures are the first bytes of what is saved in place of text by mistake.
var signatures = map[string]string{
	"PK\x03\x04":       "a workbook or a zip archive",
	"\xD0\xCF\x11\xE0": "a workbook or another Office document",
	"\x1F\x8B\x08":     "a gzip archive",
	"\xFF\xFE\x00\x00": "in UTF-32",
	"\x00\x00\xFE\xFF": "in UTF-32",
}

// refuseForeign judges a file by its start.
func refuseForeign(head []byte) error {
	for signature, kind := range signatures {
		if bytes.HasPrefix(head, []byte(signature)) {
			return fmt.Errorf("%w but %s", ErrForeign, kind)
		}
	}
	if isEBCDIC(head) {
		return ErrEBCDIC
	}
	return nil
}

// isEBCDIC reports whether head has no blank or line feed of ASCII, and as EBCDIC is nearly all plain characters.
func isEBCDIC(head []byte) bool {
	plain := 0
	for _, b := range head {
		if r := charmap.CodePage037.DecodeByte(b); r >= ' ' && r <= '~' || r == '\r' || r == '\n' || r == '\u0085' {
			plain++
		}
	}
	return len(head) >= 8 && !isASCII(head) && !bytes.ContainsAny(head, " \n") && plain*10 >= len(head)*9
}

// failing is a reader of nothing but an error.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
