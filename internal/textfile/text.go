// Package textfile reads text and CSV as people, Windows and spreadsheets save
// them. Its errors give the line and the cause; callers add the file's name.
package textfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrMixedEncodings is returned for text that begins as UTF-8 and goes on as something else.
var ErrMixedEncodings = errors.New("the text begins as UTF-8 but holds bytes of another encoding")

// endMark is Ctrl-Z, with which DOS and some file transfers end a text file.
const endMark = 0x1A

// NewReader returns r as UTF-8 with no byte order mark and no end-of-file
// mark. It reads UTF-8, UTF-16 and Windows-1252, and leaves line ends alone.
// What is plainly none of them gives [ErrForeign].
func NewReader(r io.Reader) io.Reader {
	raw := bufio.NewReaderSize(r, 32<<10)
	head, _ := raw.Peek(512) // an error comes again with the first Read
	if err := refuseForeign(head); err != nil {
		return failing{err}
	}
	var text io.Reader = raw
	if order, ok := utf16Order(head); ok {
		text = transform.NewReader(raw, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	marked := bytes.HasPrefix(head, []byte("\uFEFF"))
	if marked {
		_, _ = raw.Discard(3) // they have just been peeked at
	}
	return transform.NewReader(text, &toUTF8{isUTF8: marked})
}

// utf16Order knows UTF-16 by its byte order mark, or else by the zero halves of two ASCII characters.
func utf16Order(head []byte) (order unicode.Endianness, ok bool) {
	switch {
	case bytes.HasPrefix(head, []byte{0xFF, 0xFE}):
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte{0xFE, 0xFF}):
		return unicode.BigEndian, true
	case len(head) < 4:
		return order, false
	case head[0] == 0:
		return unicode.BigEndian, head[1] != 0 && head[2] == 0 && head[3] != 0
	default:
		return unicode.LittleEndian, head[1] == 0 && head[2] != 0 && head[3] == 0
	}
}

// ReadFile returns a file as [Read] does.
func ReadFile(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Read(file, limit)
}

// Read returns all of r as UTF-8 whose lines end in \n. It refuses more than limit bytes, which is a whole number of MiB.
func Read(r io.Reader, limit int) (string, error) {
	text, err := io.ReadAll(io.LimitReader(NewReader(r), int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(text) > limit {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}

// toUTF8 lets the first character outside ASCII decide between UTF-8 and Windows-1252.
type toUTF8 struct {
	isUTF8, isWindows bool
}

func (t *toUTF8) Reset() {}

func (t *toUTF8) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	text := withoutEndMark(src)
	if len(text) <= len(dst) && t.passes(text) {
		written, read = copy(dst, text), len(text)
	}
	for read < len(text) {
		r, size, err := t.decode(text[read:], atEOF || len(text) < len(src))
		if err != nil {
			return written, read, err
		}
		if written+utf8.RuneLen(r) > len(dst) {
			return written, read, transform.ErrShortDst
		}
		written, read = written+utf8.EncodeRune(dst[written:], r), read+size
	}
	if read < len(src) && !atEOF {
		return written, read, transform.ErrShortSrc // only what follows can tell whether the mark ends the file
	}
	return written, len(src), nil
}

// withoutEndMark cuts off an end-of-file mark, and a line end after it.
func withoutEndMark(text []byte) []byte {
	cut := bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))
	if cut, ok := bytes.CutSuffix(cut, []byte{endMark}); ok {
		return cut
	}
	return text
}

// passes reports whether text can be copied as it is.
func (t *toUTF8) passes(text []byte) bool {
	if t.isUTF8 {
		return utf8.Valid(text)
	}
	return isASCII(text)
}

func (t *toUTF8) decode(text []byte, last bool) (r rune, size int, err error) {
	if text[0] < utf8.RuneSelf {
		return rune(text[0]), 1, nil
	}
	if !t.isWindows {
		if !utf8.FullRune(text) && !last {
			return 0, 0, transform.ErrShortSrc
		}
		if r, size = utf8.DecodeRune(text); size > 1 {
			t.isUTF8 = true
			return r, size, nil
		}
		if t.isUTF8 {
			return 0, 0, ErrMixedEncodings
		}
		t.isWindows = true
	}
	return charmap.Windows1252.DecodeByte(text[0]), 1, nil
}

func isASCII(text []byte) bool {
	var bits uint64
	for ; len(text) >= 8; text = text[8:] {
		bits |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		bits |= uint64(b)
	}
	return bits&0x8080808080808080 == 0
}
