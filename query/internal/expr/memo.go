package expr

import (
	"slices"
	"weak"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

const (
	// maxTables is how many input dictionaries a memo follows. A query moves
	// between a few files, and some of those have a dictionary for each block.
	maxTables = 8
	// maxRemembered bounds the entries of all of a memo's tables but the newest.
	maxRemembered = 1 << 20
)

// What a table knows of an entry.
const (
	trueBit  = 1 << iota // a Bool that is true
	falseBit             // a Bool that is false
	nullBit
	knownBit
)

// table holds the results for one dictionary. NULL is at 0, and a code at code+1.
type table struct {
	dict   weak.Pointer[column.Dict] // which a table must not keep in memory
	states []uint8
	values column.Vector // unused for a Bool

	// settled says that the last rows brought no new entry.
	settled, hasNulls bool
}

// memo computes an expression of one string slot once for each entry that occurs.
type memo struct {
	tables  []*table // the most recently used last
	work    *workspace
	bytes   int64
	places  []int32
	missing []int32
	slots   []*column.Vector
}

func memoize(s *step) *step {
	if s.source < 0 || s.node.Op == Slot || testsSlotForNull(s.node) {
		return s
	}
	return &step{node: s.node, work: s.work, args: []*step{s}, source: s.source, safe: s.safe, memo: &memo{work: s.work}}
}

func testsSlotForNull(n *Node) bool {
	if n.Op == Not {
		n = n.Args[0]
	}
	return n.Op == IsNull && n.Args[0].Op == Slot
}

// table returns the table of a dictionary, grown to its present length.
func (m *memo) table(dict *column.Dict, t column.Type) *table {
	last := len(m.tables) - 1
	if last < 0 || m.tables[last].dict.Value() != dict {
		m.promote(dict, t)
	}
	found := m.tables[len(m.tables)-1]
	if added := dict.Len() + 1 - len(found.states); added > 0 {
		found.states = append(memory.Grow(m.work.budget(), found.states, added), make([]uint8, added)...)
		switch v := &found.values; t {
		case column.Bool:
		case column.Float:
			v.Floats = append(v.Floats, make([]float64, added)...)
		case column.String:
			v.Codes = append(v.Codes, make([]uint32, added)...)
		default:
			v.Ints = append(v.Ints, make([]int64, added)...)
		}
		m.recount()
	}
	return found
}

// recount tells the workspace what the tables now take.
func (m *memo) recount() {
	m.work.tables -= m.bytes
	m.bytes = 0
	for _, t := range m.tables {
		m.bytes += int64(cap(t.states)) + t.values.Bytes()
	}
	m.work.tables += m.bytes
	m.work.settle()
}

// promote moves a dictionary's table to the end, recycling the oldest for a new one.
func (m *memo) promote(dict *column.Dict, t column.Type) {
	remembered := 0
	for i, known := range m.tables {
		if known.dict.Value() == dict {
			m.tables = append(slices.Delete(m.tables, i, i+1), known)
			return
		}
		remembered += len(known.states)
	}
	var fresh *table
	for len(m.tables) >= maxTables || remembered > maxRemembered {
		fresh = m.tables[0]
		remembered -= len(fresh.states)
		m.tables = slices.Delete(m.tables, 0, 1)
	}
	if fresh == nil {
		fresh = new(table)
	}
	*fresh = table{dict: weak.Make(dict), states: fresh.states[:0], values: fresh.values}
	fresh.values.Reset(t, 0)
	m.tables = append(m.tables, fresh)
}

// learn sets places to each row's place in the table, and computes the entries that are new.
func (s *step) learn(t *table, slot *column.Vector, rows []int32) error {
	m := s.memo
	if s.work.err != nil {
		return s.work.err
	}
	m.places, m.missing = memory.Resize(s.work.budget(), m.places, len(rows)), memory.Resize(s.work.budget(), m.missing, len(rows))
	places, missing, codes, states, n := m.places[:len(rows)], m.missing, slot.Codes, t.states, 0
	for i, row := range rows {
		place := int32(codes[row] + 1)
		if len(slot.Nulls) > 0 {
			place &= int32(slot.Nulls[row]) - 1
		}
		state := states[place]
		places[i], missing[n], states[place] = place, int32(i), state|knownBit
		n += int(bit(state == 0))
	}
	m.missing, t.settled = missing[:n], n == 0
	if len(m.missing) == 0 {
		return nil
	}
	s.kept = memory.Resize(s.work.budget(), s.kept, len(m.missing))
	for j, i := range m.missing {
		s.kept[j], m.missing[j] = rows[i], places[i]
	}
	m.slots = column.Resize(m.slots, s.source+1)
	m.slots[s.source] = slot
	results, err := s.args[0].eval(m.slots, s.kept)
	if err != nil {
		return err
	}
	for j, place := range m.missing {
		switch {
		case results.IsNull(j):
			states[place] |= nullBit
			t.hasNulls = true
		case results.Type == column.Bool:
			states[place] |= falseBit >> results.Bools[j]
		case results.Type == column.Float:
			t.values.Floats[place] = results.Floats[j]
		case results.Type == column.String:
			t.values.Codes[place] = s.text.code(results.Dict.At(results.Codes[j]))
		default:
			t.values.Ints[place] = results.Ints[j]
		}
	}
	return nil
}

func (s *step) recall(slot *column.Vector, rows []int32) error {
	s.begin(len(rows))
	if len(rows) == 0 {
		return nil
	}
	m := s.memo
	t := m.table(slot.Dict, s.node.Type)
	if err := s.learn(t, slot, rows); err != nil {
		return err
	}
	if s.node.Type == column.Bool {
		extractBit(s.out.Bools, t.states, m.places, trueBit)
	} else {
		t.values.Dict = s.out.Dict
		s.out.Gather(&t.values, m.places)
	}
	if t.hasNulls {
		extractBit(s.nulls(), t.states, m.places, nullBit)
	}
	return nil
}

func extractBit(out, states []uint8, places []int32, mask uint8) {
	out = out[:len(places)]
	for i, place := range places {
		out[i] = bit(states[place]&mask != 0)
	}
}

// filterRecalled looks each row up, and starts over if some entry was not yet known.
func (s *step) filterRecalled(slot *column.Vector, rows []int32, want bool) ([]int32, error) {
	t := s.memo.table(slot.Dict, column.Bool)
	for ready := t.settled; ; ready = true {
		if ready {
			s.kept = memory.Resize(s.work.budget(), s.kept, len(rows))
			if n, known := keepRecalled(s.kept, rows, slot, t.states, bit(!want)); known {
				return s.kept[:n], nil
			}
		}
		if err := s.learn(t, slot, rows); err != nil {
			return nil, err
		}
	}
}

// keepRecalled keeps the rows whose state has the bit at shift.
func keepRecalled(kept, rows []int32, slot *column.Vector, states []uint8, shift uint8) (n int, known bool) {
	all, codes := uint8(knownBit), slot.Codes
	shift &= 1
	switch {
	case len(slot.Nulls) > 0:
		for _, row := range rows {
			state := states[(codes[row]+1)&(uint32(slot.Nulls[row])-1)]
			kept[n], n, all = row, n+int(state>>shift&1), all&state
		}
	case contiguous(rows):
		first, states := rows[0], states[1:]
		for i, code := range codes[first:][:len(rows)] {
			state := states[code]
			kept[n], n, all = first+int32(i), n+int(state>>shift&1), all&state
		}
	default:
		states = states[1:]
		for _, row := range rows {
			state := states[codes[row]]
			kept[n], n, all = row, n+int(state>>shift&1), all&state
		}
	}
	return n, all != 0
}
