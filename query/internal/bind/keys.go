package bind

import (
	"hash/maphash"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// keys is a list of distinct expressions, each with a slot.
type keys struct {
	types  *plan.Types
	list   []plan.Assignment
	places map[uint64][]int // by fingerprint
}

func newKeys(types *plan.Types) keys { return keys{types: types} }

func keysOf(groups *plan.Aggregate) (k keys) {
	for _, key := range groups.Keys {
		k.append(key)
	}
	return k
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is equal for expressions that are the Same.
func fingerprint(nodes ...*expr.Node) (sum uint64) {
	for _, n := range nodes {
		if n == nil {
			continue
		}
		sum = sum*31 + maphash.String(fingerprintSeed, string(n.Op)) + uint64(n.Slot)*0x9e3779b97f4a7c15 + fingerprint(n.Args...)*0xbf58476d1ce4e5b9
		if n.Op == expr.Constant && !n.Value.Null {
			sum += maphash.String(fingerprintSeed, n.Value.String())
		}
	}
	return sum
}

// find returns the place of an expression, or -1.
func (k keys) find(n *expr.Node) int {
	if k.list == nil {
		return -1
	}
	for _, place := range k.places[fingerprint(n)] {
		if k.list[place].Value.Same(n) {
			return place
		}
	}
	return -1
}

// add returns the place of an expression, which it adds if need be.
func (k *keys) add(n *expr.Node) int {
	if place := k.find(n); place >= 0 {
		return place
	}
	k.append(k.types.Assign(n))
	return len(k.list) - 1
}

func (k *keys) append(key plan.Assignment) {
	if k.places == nil {
		k.places = map[uint64][]int{}
	}
	sum := fingerprint(key.Value)
	k.places[sum], k.list = append(k.places[sum], len(k.list)), append(k.list, key)
}

// replace puts the keys' slots in place of the parts that equal them. A constant
// inside a call stays, as some functions need one there.
func (k keys) replace(n *expr.Node) *expr.Node {
	return n.Rewrite(func(part *expr.Node) *expr.Node {
		if part.Op == expr.Constant && part != n {
			return part
		}
		if place := k.find(part); place >= 0 {
			return k.list[place].Read()
		}
		return nil
	})
}
