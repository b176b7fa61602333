package pgcatalog

import (
	"strings"
	"sync"

	"github.com/glimpse/glimpse/blobs/column"
)

// Database is the name of the one database, and of the role that owns everything in it.
const Database = "glimpse"

var schemas = map[string]int{"pg_catalog": 11, "public": 2200, "information_schema": 13000}

// systemTables is pg_catalog. Owner 10 is the role, namespace 2200 is public, and access method 2 is heap.
var systemTables = sync.OnceValue(func() map[string]definition {
	tables := map[string]definition{
		"pg_namespace": {"oid=0 nspname nspowner=10 nspacl", func([]relation) (rows [][]column.Value) {
			for _, name := range []string{"pg_catalog", "public", "information_schema"} {
				rows = append(rows, []column.Value{integer(schemas[name]), text(name)})
			}
			return rows
		}},
		"pg_class": {`oid=0 relname relkind reltuples=0 relnatts=0 relnamespace=2200 reltype=0 reloftype=0 relowner=10 relam=2
			relfilenode=0 reltablespace=0 relpages=0 relallvisible=0 reltoastrelid=0 relhasindex=false relisshared=false
			relpersistence=p relchecks=0 relhasrules=false relhastriggers=false relhassubclass=false relrowsecurity=false
			relforcerowsecurity=false relispopulated=true relreplident=d relispartition=false relacl reloptions relpartbound`,
			eachRelation(func(r relation) []column.Value {
				return []column.Value{integer(relationOID(r.name)), text(r.name), r.byKind("r", "v"), integer(r.rows), integer(len(r.columns))}
			})},
		"pg_attribute": {`attrelid=0 attname atttypid=0 attlen=0 attnum=0 atttypmod=0 attndims=0 attstorage=p attcompression=
			attnotnull=false atthasdef=false atthasmissing=false attidentity= attgenerated= attisdropped=false attislocal=true
			attinhcount=0 attstattarget=-1 attcollation=0 attacl attoptions attfdwoptions`,
			eachColumn(func(r relation, position int, field column.Field) []column.Value {
				t := TypeOf(field.Type)
				return []column.Value{integer(relationOID(r.name)), text(field.Name), integer(t.OID), integer(t.Size), integer(position), integer(typeModifier(field.Type))}
			})},
		"pg_type": {`oid=0 typname typlen=0 typcategory typelem=0 typarray=0 typinput typreceive typnamespace=11 typowner=10 typtype=b
			typisdefined=true typdelim=, typrelid=0 typnotnull=false typbasetype=0 typtypmod=-1 typndims=0 typcollation=0
			typstorage=p typdefault typacl`, typeRows},
		"pg_database": {`oid=16384 datname=glimpse datdba=10 encoding=6 datlocprovider=c datistemplate=false datallowconn=true
			datconnlimit=-1 dattablespace=1663 datcollate=C datctype=C daticulocale daticurules datacl`, oneRow},
		"pg_roles": {`oid=10 rolname=glimpse rolsuper=false rolinherit=true rolcreaterole=false rolcreatedb=false rolcanlogin=true
			rolreplication=false rolconnlimit=-1 rolvaliduntil rolbypassrls=false rolconfig`, oneRow},
		"pg_user":       {"usename=glimpse usesysid=10 usecreatedb=false usesuper=false userepl=false usebypassrls=false valuntil useconfig", oneRow},
		"pg_am":         {"oid=2 amname=heap amtype=t", oneRow},
		"pg_tablespace": {"oid=1663 spcname=pg_default spcowner=10 spcacl spcoptions", oneRow},
		"pg_tables": {"schemaname tablename tableowner=glimpse tablespace hasindexes=false hasrules=false hastriggers=false rowsecurity=false",
			eachRelation(func(r relation) []column.Value { return qualifiedIf(!r.view, r) })},
		"pg_views": {"schemaname viewname viewowner=glimpse definition",
			eachRelation(func(r relation) []column.Value { return qualifiedIf(r.view, r) })},
		"pg_stat_user_tables": {"relid=0 schemaname relname n_live_tup=0 n_dead_tup=0", eachRelation(func(r relation) []column.Value {
			if r.view {
				return nil
			}
			return []column.Value{integer(relationOID(r.name)), text("public"), text(r.name), integer(r.rows)}
		})},
		"pg_settings": {"name setting unit category short_desc context=user vartype=string source=default", func([]relation) (rows [][]column.Value) {
			for _, s := range Settings {
				rows = append(rows, []column.Value{text(s.Name), text(s.Value)})
			}
			return rows
		}},

		// A store has no such things. These are the tables that clients join from the left, and so need columns.
		"pg_attrdef":       {columns: "oid=# adrelid=# adnum=# adbin"},
		"pg_collation":     {columns: "oid=# collname collnamespace=#"},
		"pg_constraint":    {columns: "oid=# conname connamespace=# contype conrelid=# contypid=# conindid=# confrelid=# conkey confkey condeferrable=false condeferred=false convalidated=false connoinherit=false conislocal=false coninhcount=#"},
		"pg_depend":        {columns: "classid=# objid=# objsubid=# refclassid=# refobjid=# refobjsubid=# deptype"},
		"pg_description":   {columns: "objoid=# classoid=# objsubid=# description"},
		"pg_enum":          {columns: "oid=# enumtypid=# enumsortorder=# enumlabel"},
		"pg_extension":     {columns: "oid=# extname extnamespace=# extversion"},
		"pg_index":         {columns: "indexrelid=# indrelid=# indnatts=# indnkeyatts=# indisunique=false indisprimary=false indisvalid=false indkey indexprs indpred"},
		"pg_indexes":       {columns: "schemaname tablename indexname tablespace indexdef"},
		"pg_inherits":      {columns: "inhrelid=# inhparent=# inhseqno=#"},
		"pg_matviews":      {columns: "schemaname matviewname matviewowner ispopulated=false definition"},
		"pg_proc":          {columns: "oid=# proname pronamespace=# prokind prorettype=#"},
		"pg_range":         {columns: "rngtypid=# rngsubtype=# rngmultitypid=#"},
		"pg_shdescription": {columns: "objoid=# classoid=# description"},
	}
	for name := range strings.FieldsSeq(`aggregate auth_members available_extensions cast conversion cursors default_acl event_trigger
		foreign_data_wrapper foreign_server foreign_table language locks opclass operator partitioned_table policies policy
		prepared_statements prepared_xacts publication publication_namespace publication_rel rewrite rules sequence sequences
		stat_activity statistic_ext stats subscription trigger`) {
		tables["pg_"+name] = definition{columns: "oid=#"}
	}
	return tables
})

func qualifiedIf(wanted bool, r relation) []column.Value {
	if !wanted {
		return nil
	}
	return []column.Value{text("public"), text(r.name)}
}

func typeRows([]relation) (rows [][]column.Value) {
	for _, t := range types {
		rows = append(rows,
			[]column.Value{integer(t.OID), text(t.name), integer(t.Size), text(t.category), integer(0), integer(t.ArrayOID), text(t.name + "in"), text(t.name + "recv")},
			[]column.Value{integer(t.ArrayOID), text("_" + t.name), integer(-1), text("A"), integer(t.OID), integer(0), text("array_in"), text("array_recv")})
	}
	return rows
}

var informationSchema = sync.OnceValue(func() map[string]definition {
	const named, constraint = "table_catalog table_schema table_name ", "constraint_catalog constraint_schema constraint_name "
	name := func(r relation, rest ...column.Value) []column.Value {
		return append([]column.Value{text(Database), text("public"), text(r.name)}, rest...)
	}
	return map[string]definition{
		"schemata": {"catalog_name schema_name schema_owner=glimpse default_character_set_name sql_path", func([]relation) (rows [][]column.Value) {
			for _, name := range []string{"information_schema", "pg_catalog", "public"} {
				rows = append(rows, []column.Value{text(Database), text(name)})
			}
			return rows
		}},
		"tables": {named + `table_type self_referencing_column_name reference_generation user_defined_type_catalog user_defined_type_schema
			user_defined_type_name is_insertable_into=NO is_typed=NO commit_action`,
			eachRelation(func(r relation) []column.Value { return name(r, r.byKind("BASE TABLE", "VIEW")) })},
		"views": {named + "view_definition check_option=NONE is_updatable=NO is_insertable_into=NO", eachRelation(func(r relation) []column.Value {
			if !r.view {
				return nil
			}
			return name(r)
		})},
		"columns": {named + `column_name ordinal_position=0 data_type udt_name numeric_precision=# numeric_precision_radix=# numeric_scale=#
			datetime_precision=# column_default is_nullable=YES character_maximum_length=# character_octet_length=# interval_type
			character_set_name collation_name domain_catalog domain_schema domain_name udt_catalog=glimpse udt_schema=pg_catalog
			is_identity=NO identity_generation is_generated=NEVER generation_expression is_updatable=NO`,
			eachColumn(func(r relation, position int, field column.Field) []column.Value {
				t := TypeOf(field.Type)
				return append(name(r, text(field.Name), integer(position), text(t.sqlName), text(t.name)), precision(field.Type)...)
			})},
		"table_constraints":       {columns: constraint + named + "constraint_type"},
		"key_column_usage":        {columns: constraint + named + "column_name ordinal_position=# position_in_unique_constraint=#"},
		"constraint_column_usage": {columns: constraint + named + "column_name"},
		"referential_constraints": {columns: constraint + "unique_constraint_schema unique_constraint_name update_rule delete_rule"},
		"check_constraints":       {columns: constraint + "check_clause"},
		"table_privileges":        {columns: "grantor grantee " + named + "privilege_type"},
		"routines":                {columns: "routine_catalog routine_schema routine_name routine_type data_type"},
		"sequences":               {columns: "sequence_catalog sequence_schema sequence_name"},
		"triggers":                {columns: "trigger_catalog trigger_schema trigger_name event_object_table"},
	}
})

// precision gives numeric_precision, its radix, numeric_scale and datetime_precision, up to the last that is not NULL.
func precision(t column.Type) []column.Value {
	switch {
	case t == AnyDecimal:
		return []column.Value{noInteger, integer(10)}
	case t.IsDecimal():
		return []column.Value{integer(decimalDigits), integer(10), integer(t.Scale())}
	case t == column.Int:
		return []column.Value{integer(64), integer(2), integer(0)}
	case t == column.Float:
		return []column.Value{integer(53), integer(2)}
	case t == column.Date:
		return []column.Value{noInteger, noInteger, noInteger, integer(0)}
	case t == column.Timestamp:
		return []column.Value{noInteger, noInteger, noInteger, integer(6)}
	}
	return nil
}
