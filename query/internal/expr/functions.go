package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// function describes an Op. One with neither kernel nor scalar is either
// written in terms of others by bind, or known to the evaluator itself.
type function struct {
	params     []column.Type
	optional   int  // how many of the last parameters may be left out
	variadic   bool // the last parameter may repeat
	result     column.Type
	seesNulls  bool // a NULL argument need not give NULL
	makesNulls bool // arguments that are not NULL may give NULL
	internal   bool // SQL cannot call it by name

	bind   func(Op, []*Node) (*Node, error) // in place of bindSignature
	kernel func(*step) error                // fills out from in
	scalar scalarFunc
	curve  *curve // of a function from one float to another
}

// scalarFunc computes one row.
type scalarFunc func(s *step, args []column.Value) (column.Value, error)

// functions is filled by init, since its entries refer back to it.
var functions = map[Op]*function{}

var synonyms = map[Op]Op{
	"power": "pow", "ceiling": "ceil", "mod": Modulo, "ifnull": Coalesce,
	"lcase": "lower", "ucase": "upper", "len": "length", "char_length": "length", "character_length": "length",
	"substr": "substring", "instr": "strpos", "prefix": "starts_with", "suffix": "ends_with",
	"datetrunc": DateTrunc, "datepart": DatePart, "datediff": DateDiff,
	"current_timestamp": "now", "today": "current_date", "get_current_timestamp": "now", "transaction_timestamp": "now", "statement_timestamp": "now",
	"nvl": Coalesce, "iif": "if", "btrim": "trim", "octet_length": "strlen", "ord": "unicode", "to_hex": "hex", "regexp_like": "regexp_matches",
	"datesub": "date_sub", "date_bin": "time_bucket", "->": jsonExtract, "->>": jsonExtractString,
	"json_extract_path": jsonExtract, "json_extract_path_text": jsonExtractString, "jsonb_array_length": "json_array_length",
}

func takes(params ...column.Type) []column.Type { return params }

func init() {
	defineOperators()
	defineMaths()
	defineRoundings()
	defineStrings()
	defineDates()
	defineZones()
	defineBits()
	defineJSON()
}

func define(table map[Op]*function) {
	for op, f := range table {
		functions[op] = f
	}
}

func defineOperators() {
	const float, boolean = column.Float, column.Bool
	for _, op := range []Op{Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual} {
		functions[op] = &function{params: takes(alike, alike), bind: bindComparison, kernel: compare}
	}
	define(map[Op]*function{
		IsDistinct:  {params: takes(alike, alike), bind: bindComparison, kernel: distinct, seesNulls: true},
		between:     {params: takes(alike, alike, alike), bind: bindBetween},
		In:          {params: takes(alike, alike), variadic: true, bind: bindIn, kernel: member, seesNulls: true},
		And:         {bind: bindLogic, seesNulls: true},
		Or:          {bind: bindLogic, seesNulls: true},
		Not:         {params: takes(truth), result: boolean, kernel: not},
		IsNull:      {params: takes(alike), result: boolean, kernel: isNull, seesNulls: true},
		sql.IsTrue:  {params: takes(truth), bind: bindIsTruth},
		sql.IsFalse: {params: takes(truth), bind: bindIsTruth},
		Case:        {bind: bindCase, seesNulls: true},
		simpleCase:  {params: takes(alike, alike, alike, alike), variadic: true, bind: bindSimpleCase},
		"if":        {params: takes(truth, alike, alike), bind: bindCase},
		Coalesce:    {params: takes(alike), variadic: true, result: alike, seesNulls: true},
		NullIf:      {params: takes(alike, alike), bind: bindNullIf, kernel: nullIf, seesNulls: true},
		Least:       {params: takes(alike), variadic: true, result: alike, kernel: extreme, seesNulls: true},
		Greatest:    {params: takes(alike), variadic: true, result: alike, kernel: extreme, seesNulls: true},
		"pg_typeof": {params: takes(alike), bind: bindTypeName},

		Add:      {params: takes(number, number), result: number, bind: bindSum, kernel: arithmetic},
		Subtract: {params: takes(number, number), result: number, bind: bindSum, kernel: arithmetic},
		Multiply: {params: takes(number, number), result: number, bind: bindProduct, kernel: arithmetic},
		Modulo:   {params: takes(number, number), result: number, kernel: arithmetic},
		Quotient: {params: takes(number, number), result: number, bind: bindQuotient, kernel: arithmetic},
		Divide:   {params: takes(float, float), result: float, kernel: arithmetic},
		Negate:   {params: takes(number), result: number, kernel: flipSign, internal: true},

		Cast:       {kernel: cast, internal: true},
		TryCast:    {scalar: castScalar, makesNulls: true, internal: true},
		Decimal:    {kernel: fitDecimal, internal: true},
		TryDecimal: {kernel: fitDecimal, makesNulls: true, internal: true},
	})
}

func defineMaths() {
	const float, integer = column.Float, column.Int
	for op, c := range curves {
		functions[op] = &function{params: takes(float), result: float, kernel: followCurve, curve: c}
	}
	for op, test := range map[Op]func(float64) bool{
		"isnan":    math.IsNaN,
		"isinf":    func(x float64) bool { return math.IsInf(x, 0) },
		"isfinite": finite,
	} {
		functions[op] = &function{params: takes(float), result: column.Bool, kernel: testFloats(test)}
	}
	define(map[Op]*function{
		"abs":          {params: takes(number), result: number, kernel: flipSign},
		"sign":         {params: takes(float), result: integer, kernel: signs},
		"pow":          {params: takes(float, float), result: float, kernel: mapFloatPairs(math.Pow)},
		"atan2":        {params: takes(float, float), result: float, kernel: mapFloatPairs(math.Atan2)},
		"log":          {params: takes(float, float), optional: 1, bind: bindLog},
		"width_bucket": {params: takes(float, float, float, integer), result: integer, scalar: widthBucket},
		"pi":           {params: []column.Type{}, bind: func(Op, []*Node) (*Node, error) { return floatConstant(math.Pi), nil }},
	})
}

// Functions returns the names of the scalar functions, sorted.
func Functions() []string {
	names := []string{"extract", "position", "try_cast"}
	for op, f := range functions {
		if !f.internal && !strings.Contains(string(op), " ") && sql.QuoteName(string(op)) == string(op) {
			names = append(names, string(op))
		}
	}
	for op := range synonyms {
		if sql.QuoteName(string(op)) == string(op) {
			names = append(names, string(op))
		}
	}
	slices.Sort(names)
	return names
}
