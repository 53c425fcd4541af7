package encode_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/source/postgres/encode"
)

const copyHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00"

func copyStream(rows ...[][]byte) []byte {
	stream := []byte(copyHeader + "\x00\x00\x00\x03ext")
	for _, row := range rows {
		stream = binary.BigEndian.AppendUint16(stream, uint16(len(row)))
		for _, field := range row {
			if field == nil {
				stream = append(stream, 0xff, 0xff, 0xff, 0xff)
			} else {
				stream = append(binary.BigEndian.AppendUint32(stream, uint32(len(field))), field...)
			}
		}
	}
	return append(stream, 0xff, 0xff)
}

var sampleRows = [][][]byte{{[]byte("abc"), nil}, {{}, []byte("\xff\xff")}, {nil, {}}}

// parseCopy describes the rows of two fields in a stream, written size bytes at a time.
func parseCopy(stream []byte, size int) (rows []string, err error) {
	w := encode.NewCopyWriter(2, func(fields [][]byte) error {
		rows = append(rows, fmt.Sprintf("%#v", fields))
		return nil
	})
	for chunk := range slices.Chunk(stream, size) {
		reused := slices.Clone(chunk)
		if _, err := w.Write(reused); err != nil {
			return rows, err
		}
		clear(reused)
	}
	return rows, w.Close()
}

func TestCopyInAnyChunking(t *testing.T) {
	var want []string
	for _, row := range sampleRows {
		want = append(want, fmt.Sprintf("%#v", row))
	}
	stream := copyStream(sampleRows...)
	for size := 1; size <= len(stream); size++ {
		got, err := parseCopy(stream, size)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("chunks of %d: %v, %v", size, got, err)
		}
		if _, err := parseCopy(stream[:size-1], 5); err == nil {
			t.Errorf("a stream cut at %d bytes was accepted", size-1)
		}
	}
}

func TestCopyRefusesOtherStreams(t *testing.T) {
	for name, stream := range map[string]string{
		"csv":             "1,a\n2,b\n3,c\n4,d\n5,e\n6,f\n",
		"with OIDs":       "PGCOPY\n\xff\r\n\x00\x00\x01\x00\x00\x00\x00\x00\x00\xff\xff",
		"one field":       string(copyStream([][]byte{nil})),
		"negative length": copyHeader + "\x00\x00\x00\x00\x00\x02\xff\xff\xff\xfe\x00\x00\x00\x00\xff\xff",
		"after trailer":   string(copyStream()) + "x",
	} {
		if _, err := parseCopy([]byte(stream), 100); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestCopyKeepsTheRowsError(t *testing.T) {
	refused := errors.New("refused")
	w := encode.NewCopyWriter(2, func([][]byte) error { return refused })
	_, err := w.Write(copyStream(sampleRows...))
	if !errors.Is(err, refused) || !errors.Is(w.Close(), refused) {
		t.Errorf("Write: %v", err)
	}
}

// FuzzCopy checks that the chunking changes nothing, whatever the stream.
func FuzzCopy(f *testing.F) {
	f.Add(copyStream(sampleRows...), uint8(3))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		want, wantErr := parseCopy(stream, len(stream)+1)
		got, err := parseCopy(stream, int(size)+1)
		if !slices.Equal(got, want) || (err == nil) != (wantErr == nil) {
			t.Errorf("in chunks: %v, %v; whole: %v, %v", got, err, want, wantErr)
		}
	})
}
