package encode_test

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/shared/record"
)

var infiniteDate = []byte{0x7f, 0xff, 0xff, 0xff}

func TestRecordLayout(t *testing.T) {
	encoder := encode.NewEncoder([]encode.Column{
		asKey(column(t, "id", int8Type, "")), column(t, "note", textType, ""), column(t, "raw", byteaType, ""),
		column(t, "day", dateType, ""), column(t, "tags", textArray, "ARRAY"),
	}, encode.KeepExact)
	id := bigEndian(-5)
	none := []byte("{}")
	filled := [][]byte{id, []byte(`a "b"`), []byte("abc"), make([]byte, 4), none}
	keep := encode.Head{Tag: 3, Op: record.Keep, Number: 12}
	for want, row := range map[string]struct {
		head   encode.Head
		fields [][]byte
	}{
		`10000,p,7,-5,"a ""b""",YWJj,2000-01-01,"[]",~`:                           {put, filled},
		`10000,p,7,-5,"","",~,"[]",~`:                                             {put, [][]byte{id, {}, {}, nil, none}},
		`10000,p,7,-5,"~fg==",~,~,"[]",~`:                                         {put, [][]byte{id, []byte("~"), nil, nil, none}},
		`3,k12,0,-5,~,~,~,~,~`:                                                    {keep, [][]byte{id, nil, nil, nil, nil}},
		`10000,p,7,-5,~,~,9999-12-31,"[]","{""day"":""infinity"",""tags"":null}"`: {put, [][]byte{id, nil, nil, infiniteDate, nil}},
	} {
		got, _, err := encoder.Append([]byte("before\n"), row.head, row.fields)
		if err != nil || string(got) != "before\n"+want+"\n" {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestErrorsNameTheColumnAndKeyOnly(t *testing.T) {
	id := asKey(column(t, "id", int8Type, ""))
	note := column(t, "note", textType, "")
	day := column(t, "day", dateType, "")
	for want, c := range map[string]struct {
		last  encode.Column
		unfit encode.Unfit
		field []byte
	}{
		`column day of the row with id="42": the value does not fit DATE: set ` + "`unfit: keep`": {day, encode.Refuse, infiniteDate},

		"a key is never altered: set `types: {day: STRING}`":                        {asKey(day), encode.KeepExact, infiniteDate},
		`column note of the row with id="42": the text is not valid UTF-8`:          {note, encode.KeepExact, []byte("private\xe9")},
		`column day of the row with id="42": the value is not of the column's type`: {day, encode.KeepExact, []byte("private")},
	} {
		encoder := encode.NewEncoder([]encode.Column{id, note, c.last}, c.unfit)
		out, _, err := encoder.Append([]byte("kept"), put, [][]byte{bigEndian(42), []byte("private"), c.field})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "private") || string(out) != "kept" {
			t.Errorf("got %q, %v; want %q", out, err, want)
		}
	}
}

func TestNegativeZeroIsAKey(t *testing.T) {
	encoder := encode.NewEncoder([]encode.Column{asKey(column(t, "v", floatType, ""))}, encode.Refuse)
	got, _, err := encoder.Append(nil, put, [][]byte{bigEndian(math.MinInt64)})
	if err != nil || string(got) != "10000,p,7,-0,~\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRecordSizeLimit(t *testing.T) {
	encoder := encode.NewEncoder([]encode.Column{
		asKey(column(t, "id", int8Type, "")), column(t, "doc", textType, ""), column(t, "raw", byteaType, ""),
	}, encode.KeepExact)
	huge := bytes.Repeat([]byte("x"), record.MaxBytes+1)
	id := bigEndian(1)
	room := record.MaxBytes - len(`10000,p,7,1,"",~,~`+"\n")
	out, _, err := encoder.Append(nil, put, [][]byte{id, huge[:room], nil})
	if err != nil || len(out) != record.MaxBytes {
		t.Fatalf("the longest record: %d bytes, %v", len(out), err)
	}
	_, _, err = encoder.Append(out[:0], put, [][]byte{id, huge[:room+1], nil})
	if !errors.Is(err, encode.ErrTooLarge) {
		t.Errorf("one byte more: %v", err)
	}
	for name, fields := range map[string][][]byte{"doc": {id, huge, nil}, "raw": {id, nil, huge[:80e6]}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := encoder.Append(nil, put, fields)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, encode.ErrTooLarge) || !strings.Contains(err.Error(), name+` of the row with id="1"`) {
			t.Errorf("%s: %v", name, err)
		}
		taken := after.TotalAlloc - before.TotalAlloc
		if taken > 1<<20 {
			t.Errorf("%s: refusing took %d bytes", name, taken)
		}
	}
}

func TestImpossibleOverrides(t *testing.T) {
	for _, override := range []string{"JSON", "ARRAY", "NUMERIC", "BIGNUMERIC", "GEOGRAPHY", "INT64"} {
		_, err := encode.For(dateType, override)
		if err == nil || !strings.Contains(err.Error(), override) {
			t.Errorf("date as %s: %v", override, err)
		}
	}
}
