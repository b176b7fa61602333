package pgcatalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

const nullText = "CAST(NULL AS text)"

// keywordValues are the functions that are written without parentheses.
var keywordValues = map[string]string{
	"current_user": "current_user", "session_user": "current_user", "current_role": "current_user",
	"current_schema": "current_schema", "current_catalog": "current_database",
}

// constants are the functions whose value here does not depend on their arguments.
var constants = sync.OnceValue(func() map[string]string {
	values := map[string]string{}
	for value, names := range map[string]string{
		"'PostgreSQL 16.0 (glimpse)'": "version",
		"'public'":                    "current_schema",
		Quote(Database):               "current_database pg_get_userbyid",
		"'UTF8'":                      "pg_encoding_to_char pg_client_encoding getdatabaseencoding",
		"''":                          "pg_advisory_unlock_all pg_tablespace_location",
		"0":                           "pg_my_temp_schema pg_indexes_size",
		"CAST(NULL AS bigint)":        "pg_database_size inet_server_port inet_client_port",
		"false":                       "pg_is_in_recovery pg_is_other_temp_schema pg_relation_is_publishable",
		"true":                        "pg_table_is_visible pg_type_is_visible pg_function_is_visible pg_collation_is_visible pg_has_role",
		nullText: `obj_description col_description shobj_description pg_get_expr pg_get_constraintdef pg_get_indexdef pg_get_viewdef
			pg_get_partkeydef pg_get_serial_sequence inet_server_addr inet_client_addr`,
	} {
		for name := range strings.FieldsSeq(names) {
			values[name] = value
		}
	}
	return values
})

var computed = []string{
	"array_length", "array_lower", "array_to_string", "array_upper", "current_schemas", "current_setting", "current_user",
	"format", "format_type", "has_any_column_privilege", "has_column_privilege", "has_database_privilege", "has_schema_privilege",
	"has_table_privilege", "parse_ident", "pg_backend_pid", "pg_cancel_backend", "pg_get_keywords", "pg_relation_size",
	"pg_size_pretty", "pg_table_size", "pg_terminate_backend", "pg_total_relation_size", "set_config", "to_regclass", "to_regtype",
}

func isFunction(name string) bool { return constants()[name] != "" || slices.Contains(computed, name) }

// call returns SQL for the value of a function.
func (t *translator) call(name string, arguments []nodes) nodes {
	if value := constants()[name]; value != "" {
		return parseTree(value)
	}
	if name == "array_to_string" && t.readsCatalog {
		return parseTree(nullText) // every array in the virtual tables is NULL
	}
	written := make([]string, len(arguments))
	for i := range arguments {
		arguments[i] = t.expression(arguments[i])
		written[i] = arguments[i].String()
	}
	last, _ := append([]nodes{nil}, arguments...)[len(arguments)].literal()
	arguments = append(arguments, nil, nil, nil) // so that a missing one is only empty
	first, constant := arguments[0].literal()
	switch name {
	case "current_user":
		return t.setting("session_authorization", false)
	case "pg_backend_pid":
		return fragment("%d", t.session.ProcessID())
	case "pg_cancel_backend", "pg_terminate_backend":
		if id, err := strconv.ParseUint(strings.Trim(arguments[0].String(), "()'"), 10, 32); err == nil || !t.running {
			return fragment("%t", t.running && t.session.Signal(uint32(id), name == "pg_terminate_backend"))
		}
	case "current_setting", "set_config":
		if !t.running {
			return parseTree(nullText)
		}
		if value, ok := arguments[1].literal(); name == "set_config" && constant && ok && t.err == nil {
			t.err = t.session.Set(first.text, value.text, isTrue(arguments[2]))
			return t.setting(first.text, true)
		} else if name == "current_setting" && constant {
			return t.setting(first.text, isTrue(arguments[1]))
		}
	case "format":
		if formatted, ok := format(first.text, arguments[1:max(1, len(written))]); ok && constant {
			return formatted
		}
	case "format_type":
		return formatType(arguments[0], arguments[1])
	case "to_regclass":
		if _, found := t.findRelation(parseName(first.text)); !found {
			return fragment("CAST(NULL AS bigint)")
		}
		return t.objectID("regclass", first.text)
	case "to_regtype":
		return fragment("CAST(%s AS bigint)", t.objectID("regtype", first.text))
	case "current_schemas":
		if isTrue(arguments[0]) {
			return nodes{arrayNode("pg_catalog", "public")}
		}
		return nodes{arrayNode("public")}
	case "parse_ident":
		if constant {
			return nodes{arrayNode(parseName(first.text)...)}
		}
	case "array_length", "array_upper", "array_lower":
		if first.elements == nil {
			return fragment("CAST(NULL AS bigint)")
		} else if name == "array_lower" {
			return fragment("1")
		}
		return fragment("%d", len(first.elements))
	case "pg_get_keywords":
		return keywordTable()
	case "pg_relation_size", "pg_table_size", "pg_total_relation_size":
		return t.size(arguments[0])
	case "pg_size_pretty":
		return fragment("(CAST(ceil((%s) / 1024.0) AS bigint) || ' kB')", arguments[0])
	case "has_any_column_privilege", "has_column_privilege", "has_database_privilege", "has_schema_privilege", "has_table_privilege":
		asked := strings.ToUpper(last.text)
		return fragment("%t", strings.Contains(asked, "SELECT") || strings.Contains(asked, "USAGE") || strings.Contains(asked, "CONNECT"))
	}
	if t.err == nil {
		t.err = service.Faultf(service.Unsupported, "%s(%s) is not supported with such arguments", name, strings.Join(written, ", "))
	}
	return fragment("NULL")
}

func isTrue(ns nodes) bool {
	return slices.Contains([]string{"true", "t", "on"}, strings.ToLower(strings.Trim(ns.String(), "()'")))
}

func (t *translator) setting(name string, mayBeMissing bool) nodes {
	value, err := t.session.Show(name)
	if err == nil {
		return nodes{stringNode(value)}
	}
	if !mayBeMissing {
		t.err = err
	}
	return parseTree(nullText)
}

func formatType(oid, modifier nodes) nodes {
	var arms strings.Builder
	for _, t := range types {
		name := Quote(t.sqlName)
		if t.OID == pgtype.NumericOID && len(modifier) > 0 {
			name += fmt.Sprintf(" || coalesce('(%d,' || (nullif(%s, -1) - 4) %% 65536 || ')', '')", decimalDigits, modifier)
		}
		fmt.Fprintf(&arms, "WHEN %d THEN %s WHEN %d THEN '%s[]' ", t.OID, name, t.ArrayOID, t.sqlName)
	}
	return fragment("(CASE (%s) %sEND)", oid, arms.String())
}

func keywordTable() nodes {
	var rows []string
	for _, word := range query.Words() {
		if word == strings.ToUpper(word) {
			rows = append(rows, "("+Quote(strings.ToLower(word))+")")
		}
	}
	return fragment("(SELECT word FROM (VALUES %s) keywords(word))", strings.Join(rows, ", "))
}

// size gives the bytes of all the files of a table, which is given by its name or its OID.
func (t *translator) size(table nodes) nodes {
	if name, ok := table.literal(); ok {
		table = t.objectID("regclass", name.text)
	}
	var arms strings.Builder
	for _, r := range t.relations {
		fmt.Fprintf(&arms, "WHEN '%d' THEN %d WHEN %s THEN %[2]d ", relationOID(r.name), r.bytes, Quote(strings.ToLower(r.name)))
	}
	return fragment(`(CASE regexp_replace(lower(CAST(%s AS text)), '^"?public"?\.|"', '', 'g') WHEN '' THEN 0 %sELSE 0 END)`, table, arms.String())
}
