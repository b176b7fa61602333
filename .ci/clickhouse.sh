# Source this file with bash. It installs ClickHouse's engine where it is
# missing, starts two shards on loopback, and tells the tests where they are:
#
#   GLIMPSE_TEST_CLICKHOUSE           the first shard
#   GLIMPSE_TEST_CLICKHOUSE_CLUSTER   the cluster that both form
#   GLIMPSE_TEST_CLICKHOUSE_LAUNCHER  starts a server that a test may kill
#
# stop_clickhouse ends both servers and removes their data.

start_clickhouse() {
	local package=@chdb/lib-linux-x64-gnu version=26.7.3-stable.1
	local cache=${XDG_CACHE_HOME:-$HOME/.cache}/glimpse/chdb port tries
	export GLIMPSE_TEST_CHDB=$cache/node_modules/$package/libchdb.so
	[ -f "$GLIMPSE_TEST_CHDB" ] || npm install --silent --prefix "$cache" "$package@$version" >&2 || return

	GLIMPSE_TEST_CLICKHOUSE_LAUNCHER=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/clickhouse-server
	local ports=($(python3 -c '
import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))'))
	clickhouse_folder=$(mktemp -d)
	clickhouse_pids=()
	for port in "${ports[@]}"; do
		"$GLIMPSE_TEST_CLICKHOUSE_LAUNCHER" "$clickhouse_folder/$port" "$port" "${ports[@]}" &
		clickhouse_pids+=($!)
	done
	for port in "${ports[@]}"; do
		for ((tries = 0; ; tries++)); do
			(: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && break
			if ((tries == 600)); then
				echo "ClickHouse did not listen on port $port within a minute:" >&2
				cat "$clickhouse_folder/$port/log" >&2
				stop_clickhouse
				return 1
			fi
			sleep 0.1
		done
	done
	export GLIMPSE_TEST_CLICKHOUSE=clickhouse://default@127.0.0.1:${ports[0]}
	export GLIMPSE_TEST_CLICKHOUSE_CLUSTER=shards GLIMPSE_TEST_CLICKHOUSE_LAUNCHER
}

stop_clickhouse() {
	((${#clickhouse_pids[@]})) || return 0
	{ kill -KILL "${clickhouse_pids[@]}"; wait "${clickhouse_pids[@]}"; } 2>/dev/null || true
	rm -rf "$clickhouse_folder"
	clickhouse_pids=()
	unset GLIMPSE_TEST_CLICKHOUSE GLIMPSE_TEST_CLICKHOUSE_CLUSTER
}

start_clickhouse
