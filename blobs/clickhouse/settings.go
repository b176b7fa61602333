package clickhouse

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
)

// Every statement sets what a user's profile could use to change its result.
// The values are ClickHouse's defaults, which even a read-only user may send as
// long as the profile agrees. Limits that end a statement with an error are the
// administrator's, and are left alone.

// essentialSettings would drop, repeat or alter rows without an error. A user who
// may not set one is refused.
var essentialSettings = parseSettings(`
	limit=0 offset=0 additional_result_filter= additional_table_filters={} discard_query_data=0
	read_overflow_mode=throw read_overflow_mode_leaf=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw
	result_overflow_mode=throw group_by_overflow_mode=throw sort_overflow_mode=throw distinct_overflow_mode=throw
	set_overflow_mode=throw join_overflow_mode=throw transfer_overflow_mode=throw
	skip_unavailable_shards=0 distributed_group_by_no_merge=0 parallel_replicas_count=0 parallel_replica_offset=0
	apply_deleted_mask=1 apply_patch_parts=1 ignore_cold_parts_seconds=0 query_cache_for_subqueries=0
	transform_null_in=0 aggregate_functions_null_for_empty=0 empty_result_for_aggregation_by_empty_set=0
	optimize_trivial_approximate_count_query=0 decimal_check_overflow=1
	describe_include_subcolumns=0 describe_include_virtual_columns=0`)

// meaningSettings change what some conditions, views and engines mean. A user who
// may not set one gets the rows that any other client would show, and a note.
var meaningSettings = parseSettings(`
	compatibility= session_timezone= final=0 apply_mutations_on_fly=0
	do_not_merge_across_partitions_select_final=0 defer_partition_pruning_after_final=1
	use_skip_indexes_if_final_exact_mode=1 optimize_move_to_prewhere_if_final=0 apply_prewhere_after_final=0
	optimize_skip_unused_shards=0 optimize_using_constraints=0 distributed_product_mode=deny
	join_use_nulls=0 join_default_strictness=ALL join_any_take_last_row=0 any_join_distinct_right_table_keys=0
	single_join_prefer_left_table=1 intersect_default_mode=ALL except_default_mode=ALL
	group_by_use_nulls=0 force_grouping_standard_compatibility=1 count_distinct_implementation=uniqExact
	empty_result_for_aggregation_by_constant_keys_on_empty_set=1 enable_positional_arguments=1 enable_order_by_all=1
	prefer_column_name_to_alias=0 asterisk_include_alias_columns=0 asterisk_include_materialized_columns=0 asterisk_include_virtual_columns=0
	cast_keep_nullable=0 cast_ipv4_ipv6_default_on_conversion_error=0 cast_string_to_date_time_mode=best_effort
	precise_float_parsing=1 date_time_overflow_behavior=ignore date_time_output_format=simple
	date_time_64_output_format_cut_trailing_zeros_align_to_groups_of_thousands=0
	output_format_decimal_trailing_zeros=0 bool_true_representation=true bool_false_representation=false
	enable_extended_results_for_datetime_functions=0 function_date_trunc_return_type_behavior=0 use_legacy_to_time=0
	formatdatetime_f_prints_single_zero=0 formatdatetime_f_prints_scale_number_of_digits=0 formatdatetime_e_with_space_padding=0
	formatdatetime_format_without_leading_zeros=0 formatdatetime_parsedatetime_m_is_month_name=1
	parsedatetime_parse_without_leading_zeros=1 parsedatetime_e_requires_space_padding=0
	least_greatest_legacy_null_behavior=0 function_locate_has_mysql_compatible_argument_order=1 function_visible_width_behavior=1
	splitby_max_substrings_includes_remaining_string=0 count_matches_stop_at_empty_match=0 regexp_max_matches_per_row=1000
	function_json_value_return_type_allow_nullable=0 function_json_value_return_type_allow_complex=0
	h3togeo_lon_lat_result_order=0 geotoh3_argument_order=lat_lon functions_h3_default_if_invalid=0
	input_format_allow_errors_num=0 input_format_allow_errors_ratio=0 engine_file_empty_if_not_exists=0
	s3_ignore_file_doesnt_exist=0 azure_ignore_file_doesnt_exist=0 hdfs_ignore_file_doesnt_exist=0
	iceberg_timestamp_ms=0 iceberg_snapshot_id=0 delta_lake_snapshot_version=-1`)

// helpfulSettings are those that a statement can do without, or fails without.
var helpfulSettings = parseSettings(`
	dialect=clickhouse allow_experimental_analyzer=1 enable_global_with_statement=1 short_circuit_function_evaluation=enable
	serialize_query_plan=0 make_distributed_plan=0
	use_query_cache=0 extremes=0 describe_compact_output=0 enforce_strict_identifier_format=0
	output_format_native_encode_types_in_binary_format=0 input_format_native_decode_types_in_binary_format=0
	inject_random_order_for_select_without_order_by=0 ignore_drop_queries_probability=0 data_type_default_nullable=0`)

// A longer statement may pass the server's default limits on its size.
const longStatement = 16 << 10

var namedSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:Cannot modify|Unknown setting|Setting) '?(\w+)`)
})

func parseSettings(text string) (settings []ch.Setting) {
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		settings = append(settings, ch.Setting{Key: key, Value: value})
	}
	return settings
}

func hasSetting(settings []ch.Setting, name string) bool {
	return slices.ContainsFunc(settings, func(s ch.Setting) bool { return s.Key == name })
}

// Locked reports whether the server has refused to let this user change a setting.
func (c *Client) Locked(setting string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refused[setting] != 0 && c.refused[setting] != proto.ErrUnknownSetting
}

// pin adds to a statement the settings that the server has not refused.
func (c *Client) pin(q ch.Query) ch.Query {
	q.Settings = slices.Concat(essentialSettings, meaningSettings, helpfulSettings, q.Settings)
	if len(q.Body) > longStatement {
		for _, limit := range []string{"max_query_size", "max_ast_elements", "max_expanded_ast_elements"} {
			q.Settings = append(q.Settings, ch.SettingInt(limit, 32*len(q.Body)))
		}
	}
	c.mu.Lock()
	q.Settings = slices.DeleteFunc(q.Settings, func(s ch.Setting) bool { return c.refused[s.Key] != 0 })
	c.mu.Unlock()
	if !strings.HasPrefix(q.Body, "SELECT") && !strings.HasPrefix(q.Body, "WITH") {
		return q
	}
	if c.Locked("use_query_cache") {
		q.Body = withNonce(q.Body)
	}
	// A server passes a setting that equals its own on to the shards, whose
	// profiles may differ, only if it is in the statement's text.
	var terms []string
	for _, s := range q.Settings {
		if hasSetting(essentialSettings, s.Key) {
			terms = append(terms, s.Key+" = "+settingLiteral(s.Value))
		}
	}
	q.Body += "\nSETTINGS " + strings.Join(terms, ", ")
	return q
}

func settingLiteral(value string) string {
	if _, err := strconv.Atoi(value); err == nil {
		return value
	}
	return QuoteText(value)
}

// withNonce makes a SELECT unlike any that the query cache has an answer for.
func withNonce(sql string) string {
	nonce := "WITH " + QuoteText(rand.Text()) + " AS " + AliasPrefix + "nonce"
	if rest, found := strings.CutPrefix(sql, "WITH"); found {
		return nonce + "," + rest
	}
	return nonce + " " + sql
}

// giveUpSetting returns nil if err refuses one of the settings sent, and later
// statements can leave that one out. The server has then run nothing.
func (c *Client) giveUpSetting(err error, sent []ch.Setting) error {
	var refusal *ch.Exception
	if !errors.As(err, &refusal) || !refusal.IsCode(proto.ErrReadonly, proto.ErrSettingConstraintViolation, proto.ErrUnknownSetting) {
		return err
	}
	named := namedSetting().FindStringSubmatch(strings.TrimPrefix(refusal.Message, refusal.Name+": "))
	if named == nil || !hasSetting(sent, named[1]) {
		return err
	}
	if hasSetting(essentialSettings, named[1]) && refusal.Code != proto.ErrUnknownSetting {
		return fmt.Errorf("the profile of user %q sets %s, which can change results without an error, and does not let it be changed: use another user, or have it marked changeable_in_readonly",
			c.address.user, named[1])
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused[named[1]] = refusal.Code
	return nil
}

// lockedMeanings names the meaningSettings that keep the value of the user's profile.
func (c *Client) lockedMeanings() (names []string) {
	for _, s := range meaningSettings {
		if c.Locked(s.Key) {
			names = append(names, s.Key)
		}
	}
	return names
}
