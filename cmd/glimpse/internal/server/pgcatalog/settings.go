package pgcatalog

// Setting is one of PostgreSQL's run-time parameters.
type Setting struct {
	Name, Value string
	// Reported says that clients are told its value when they connect, and when it changes.
	Reported bool
	// Fixed says that the server acts by Value, whatever a client sets.
	Fixed bool
}

// Settings are those that clients are known to read or set, with their first values.
var Settings = []Setting{
	{Name: "application_name", Reported: true},
	{Name: "client_encoding", Value: "UTF8", Reported: true, Fixed: true},
	{Name: "DateStyle", Value: "ISO, MDY", Reported: true, Fixed: true},
	{Name: "default_transaction_read_only", Value: "on", Reported: true, Fixed: true},
	{Name: "in_hot_standby", Value: "off", Reported: true, Fixed: true},
	{Name: "integer_datetimes", Value: "on", Reported: true, Fixed: true},
	{Name: "IntervalStyle", Value: "postgres", Reported: true},
	{Name: "is_superuser", Value: "off", Reported: true, Fixed: true},
	{Name: "server_encoding", Value: "UTF8", Reported: true, Fixed: true},
	{Name: "server_version", Value: "16.0", Reported: true, Fixed: true},
	{Name: "session_authorization", Reported: true},
	{Name: "standard_conforming_strings", Value: "on", Reported: true, Fixed: true},
	{Name: "TimeZone", Value: "UTC", Reported: true, Fixed: true},

	{Name: "block_size", Value: "8192", Fixed: true},
	{Name: "lc_collate", Value: "C", Fixed: true},
	{Name: "lc_ctype", Value: "C", Fixed: true},
	{Name: "max_identifier_length", Value: "63", Fixed: true},
	{Name: "max_index_keys", Value: "32", Fixed: true},
	{Name: "server_version_num", Value: "160000", Fixed: true},
	{Name: "transaction_read_only", Value: "on", Fixed: true},

	{Name: "bytea_output", Value: "hex"},
	{Name: "client_min_messages", Value: "notice"},
	{Name: "default_table_access_method", Value: "heap"},
	{Name: "default_transaction_isolation", Value: "read committed"},
	{Name: "extra_float_digits", Value: "1"},
	{Name: "jit", Value: "off"},
	{Name: "role", Value: "none"},
	{Name: "search_path", Value: `"$user", public`},
	{Name: "statement_timeout", Value: "0"},
	{Name: "transaction_isolation", Value: "read committed"},
}
