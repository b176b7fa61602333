package segment

import (
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

func TestPilotKeepsLittleOfLongTextAndStillPredictsItsSize(t *testing.T) {
	const rows, cellBytes = 240, 100_000
	fields, values := []column.Field{{Name: "s", Type: column.String}}, &column.Vector{Type: column.String}
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, cellBytes/2)
	for range rows {
		random.Read(noise)
		values.Append(column.Value{Text: hex.EncodeToString(noise)})
	}
	p, w := newPilot(&rowset.Set{Fields: fields, Rows: rows}), new(Writer)
	p.add(0, 0, values)
	predicted, err := p.cost(w)
	if err != nil {
		t.Fatal(err)
	}
	size, err := w.measure(fields, []*column.Vector{values})
	if err != nil {
		t.Fatal(err)
	}
	if kept := p.columns[0].Dict.Bytes(); kept > pilotTextBytes+8*rows || predicted.text != cellBytes {
		t.Errorf("the pilot keeps %d bytes, and takes a row to have %d", kept, predicted.text)
	}
	// Every cell compresses alike, so only the framing of blocks can differ.
	if ratio := float64(predicted.of(1, rows)) / float64(size); ratio < 0.99 || ratio > 1.01 {
		t.Errorf("the prediction is %.3f of the size", ratio)
	}
}
