package record

import (
	"encoding/binary"
	"fmt"

	"github.com/jrnsync/jrnsync/cell"
)

func readFixedText(d *Decoder, r *reader, src []byte, v *cell.Value) error {
	*v = cell.OfText(d.keep(r.codec.AppendTrimmed(d.room, src)))
	return nil
}

func readVaryingText(d *Decoder, r *reader, src []byte, v *cell.Value) error {
	src, err := r.counted(src)
	*v = cell.OfText(d.keep(r.codec.AppendDecoded(d.room, src)))
	return err
}

func readDataLink(d *Decoder, r *reader, src []byte, v *cell.Value) error {
	src, err := r.counted(src)
	*v = cell.OfText(d.keep(r.codec.AppendTrimmed(d.room, src[min(dataLinkHeading, len(src)):])))
	return err
}

func readBytes(_ *Decoder, r *reader, src []byte, v *cell.Value) (err error) {
	if r.Varying {
		src, err = r.counted(src)
	}
	*v = cell.OfBytes(src)
	return err
}

// counted returns the bytes that a varying field's length prefix covers.
func (r *reader) counted(src []byte) ([]byte, error) {
	count, rest := int(binary.BigEndian.Uint16(src)), src[prefixLength:]
	if count*r.unit() > len(rest) {
		return nil, r.invalid(src[:prefixLength], fmt.Sprintf("a length from 0 to %d", len(rest)/r.unit()))
	}
	return rest[:count*r.unit()], nil
}

func readBoolean(_ *Decoder, r *reader, src []byte, v *cell.Value) error {
	if src[0] != 0xF0 && src[0] != 0xF1 {
		return r.invalid(src, "a Boolean")
	}
	*v = cell.OfBool(src[0] == 0xF1)
	return nil
}

func refuseLOB(_ *Decoder, r *reader, _ []byte, _ *cell.Value) error {
	return r.fail("the record image holds a pointer to this LOB or XML value, not the value",
		fmt.Sprintf("Add exclude: [%s] under the table.", r.Name))
}
