package expr

import (
	"errors"
	"hash/maphash"
	"regexp"
	"unsafe"

	"github.com/go-faster/jx"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// errScratchFull ends a piece that has too many rows. No caller sees it.
var errScratchFull = errors.New("the scratch memory is full")

const (
	// chargeStep is how far the memory may grow before the budget hears of it.
	chargeStep = 16 << 10
	// entryBytes is what a string costs beside its text.
	entryBytes = 32
)

// workspace counts the memory of an Evaluator's steps.
type workspace struct {
	account memory.Account
	scratch int64 // the text that a piece may make, and that is kept from earlier ones
	buffer  []byte
	json    jx.Decoder

	text, tables, vectors, results int64
	charged                        int64
	textLimit                      int64 // of this piece
	// err says that this piece is out of memory. From then on steps make no more
	// text, and what they compute means nothing.
	err error
}

func (w *workspace) budget() *memory.Budget { return w.account.Budget() }

// begin starts a piece. A single row cannot be split, so only the budget limits it.
func (w *workspace) begin(rows int, vectors int64) {
	if w.err, w.textLimit = nil, w.text+w.scratch; rows <= 1 {
		w.textLimit = 1 << 62
	}
	w.vectors = max(w.vectors, vectors-minScratch)
	w.settle()
}

// drop forgets the steps.
func (w *workspace) drop() {
	w.text, w.tables, w.vectors, w.buffer, w.json = 0, 0, 0, nil, jx.Decoder{}
}

// settle brings the account up to date.
func (w *workspace) settle() { w.hold(0) }

// hold counts text twice, since a dictionary is copied as it grows.
func (w *workspace) hold(extra int64) {
	held := 2*(w.text+w.results) + w.tables + w.vectors + extra
	if w.err == nil && (held < w.charged-chargeStep || held > w.charged+chargeStep) {
		if w.err, w.charged = w.account.Hold(held), held; w.err != nil {
			w.account.Release()
			w.charged = 0
		}
	}
}

// allows reports whether there is memory for a value that is about to be built.
func (w *workspace) allows(bytes int) bool {
	if bytes > chargeStep {
		w.hold(int64(bytes))
	}
	return w.err == nil
}

// built returns text that was built in the buffer. It is valid until the next is built.
func (w *workspace) built(text []byte) column.Value {
	w.buffer = text
	return textValue(unsafe.String(unsafe.SliceData(text), len(text)))
}

// textState is the working memory of a step that reads or makes strings.
type textState struct {
	work     *workspace
	isResult bool         // the strings outlive their piece
	dict     *column.Dict // code 0 is the empty string
	codes    map[uint64]uint32
	values   []column.Value

	pattern, options string // what like, regexp or path was compiled from
	like             *likePattern
	regexp           *regexp.Regexp
	path             []pathStep
}

func (s *step) texts() *textState {
	if s.text == nil {
		s.text = &textState{work: s.work}
	}
	return s.text
}

func (t *textState) dictionary() *column.Dict {
	if t.dict == nil {
		t.dict, t.codes = new(column.Dict), map[uint64]uint32{}
		t.dict.Add("")
	}
	return t.dict
}

var textSeed = maphash.MakeSeed()

// code finds or adds a string. Codes are kept by hash, since a key that pointed into
// the dictionary would keep each buffer that it has outgrown in memory.
func (t *textState) code(text string) uint32 {
	w := t.work
	if text == "" || w.err != nil {
		return 0
	}
	hash := maphash.String(textSeed, text)
	code := t.codes[hash]
	if t.dict.At(code) == text {
		return code
	}
	if size := int64(len(text) + entryBytes); t.isResult {
		w.results += size
	} else if w.text += size; w.text > w.textLimit {
		w.err = errScratchFull
	}
	if w.settle(); w.err != nil {
		return 0
	}
	code = t.dict.Add(text)
	t.codes[hash] = code
	return code
}

// scatter moves strings to this dictionary, and puts their codes at places. A
// small cache spares the hashing of a code that comes again.
func (t *textState) scatter(codes []uint32, places []int32, in operand) {
	var cache [256]struct{ from, to uint32 } // from is the code plus 1
	for i, place := range places {
		code := in.Codes[i&in.mask]
		entry := &cache[uint8(code)]
		if entry.from != code+1 {
			entry.from, entry.to = code+1, t.code(in.Dict.At(code))
		}
		codes[place] = entry.to
	}
}
