package textfile_test

import (
	"encoding/csv"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/jrnsync/jrnsync/internal/textfile"
)

func TestEveryEncodingReadsAlike(t *testing.T) {
	want := strings.Repeat("plain\n", 2000) + strings.Repeat("Größe \x1a€\n", 2000)
	for name, enc := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with BOM": unicode.UTF8BOM, "Windows-1252": charmap.Windows1252,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16LE":          unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":          unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, text := range []string{want, strings.ReplaceAll(want, "\n", "\r\n") + "\x1a", strings.ReplaceAll(want, "\n", "\r")} {
			saved, _ := enc.NewEncoder().String(text)
			for _, r := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
				if got, err := textfile.Read(r, 1<<20); err != nil || got != want {
					t.Errorf("%s: got %d bytes, want %d; error %v", name, len(got), len(want), err)
				}
			}
		}
	}
}

func TestReadRefuses(t *testing.T) {
	if _, err := textfile.Read(strings.NewReader("é, then \xe9 alone"), 100); !errors.Is(err, textfile.ErrMixedEncodings) {
		t.Errorf("mixed encodings: got %v", err)
	}
	if _, err := textfile.Read(strings.NewReader(strings.Repeat("x", 1<<20+1)), 1<<20); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("a text past the limit: got %v", err)
	}
	ebcdic, _ := charmap.CodePage037.NewEncoder().String("PART_ID,NAME\r\n1,Größe 5\r\n2,Nut\r\n")
	for content, want := range map[string]string{ebcdic: "EBCDIC", "PK\x03\x04\x14": "workbook", "\xFF\xFE\x00\x00A\x00\x00\x00": "UTF-32"} {
		if _, err := readRows(content); !errors.Is(err, textfile.ErrForeign) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func readRows(text string) (rows [][]string, err error) {
	c, err := textfile.NewCSV(strings.NewReader(text), func(h textfile.Header) bool { return h.Index("PART_ID") >= 0 })
	if err != nil {
		return nil, err
	}
	for err = c.Next(); err == nil; err = c.Next() {
		row := make([]string, len(c.Header))
		for i := range row {
			row[i] = string(c.Field(i))
		}
		rows = append(rows, row)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

func TestCSVAsSaved(t *testing.T) {
	want := [][]string{{"1", `a "b"`}, {"2", ""}}
	for _, text := range []string{
		"PART_ID,NAME\n1,\"a \"\"b\"\"\"\n2,\n",
		"sep=;\r\nA 5\" title\r\n\r\nPart Id;Name\r\n1;a \"b\"\r\n;\r\n2;\"\"\r\n\x1a",
		"\"part_id\"\t\"name\"\t\r1\t \"a \"\"b\"\"\" \t\r2\t",
	} {
		if got, err := readRows(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestCSVErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"A,B\n1,2\n":                     "no line names the columns",
		"PART_ID,B\n1,\"x\ny\"\n2,\"cut": "line 4: the file ends inside a row",
		"PART_ID,B\n1":                   "line 2: the file ends inside a row",
		"PART_ID,B\n1\n":                 "line 2: the row has 1 fields",
		"PART_ID,B\n1,2,3\n":             "line 2: the row has 3 fields",
		"PART_ID,B\n1,\"a\"b\n":          "line 2: field 2 goes on after its closing quote",
	} {
		if _, err := readRows(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOfN(rapid.RuneFrom([]rune("a ,;\"\n\ré")), 0, 8, -1)
		var want [][]string
		for range rapid.IntRange(1, 9).Draw(t, "rows") {
			long := strings.Repeat("x", rapid.IntRange(1, 40_000).Draw(t, "length"))
			want = append(want, []string{value.Draw(t, "a"), long, value.Draw(t, "b")})
		}
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(append([][]string{{"PART_ID", "B", "C"}}, want...)); err != nil {
			t.Fatal(err)
		}
		if got, err := readRows(text.String()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("the rows differ; error %v", err)
		}
	})
}

func FuzzCSV(f *testing.F) {
	f.Add("title\r\nPART_ID;B\r\n1;\"a\"\"\xe9\"\r\n\x1a")
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := readRows(text)
		for _, row := range rows {
			if !utf8.ValidString(strings.Join(row, ",")) {
				t.Errorf("%q is not UTF-8", row)
			}
		}
	})
}
