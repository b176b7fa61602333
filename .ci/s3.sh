# Source this to start a throwaway S3 server, SeaweedFS, on loopback. It exports
# GLIMPSE_TEST_S3 and static AWS_* credentials, and defines stop_s3. The server
# has the bucket glimpse-test and listens on the ports from GLIMPSE_S3_PORT up.

s3_home="$HOME/.cache/glimpse/seaweedfs"
s3_port="${GLIMPSE_S3_PORT:-18330}"

stop_s3() {
	[ -n "${s3_pid:-}" ] || return 0
	# Its data is thrown away, so it needs no orderly end.
	kill -KILL "$s3_pid" 2>/dev/null || true
	wait "$s3_pid" 2>/dev/null || true
	rm -rf "$s3_dir"
	s3_pid=
}

s3_put() {
	curl --silent --fail --noproxy '*' --max-time 10 --output /dev/null --request PUT \
		--aws-sigv4 "aws:amz:$AWS_REGION:s3" --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
		--header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
}

start_s3() {
	[ -x "$s3_home/bin/weed" ] || micromamba create -q -y -p "$s3_home" -c conda-forge seaweedfs || return 1

	unset AWS_SESSION_TOKEN AWS_PROFILE AWS_ENDPOINT_URL_S3
	export AWS_ACCESS_KEY_ID=glimpse AWS_SECRET_ACCESS_KEY=glimpse-test-secret AWS_REGION=us-east-1
	export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null AWS_EC2_METADATA_DISABLED=true
	export GLIMPSE_TEST_S3="http://127.0.0.1:$s3_port"
	export AWS_ENDPOINT_URL="$GLIMPSE_TEST_S3"

	s3_dir="$(mktemp -d)"
	cat >"$s3_dir/s3.json" <<JSON
{"identities": [{"name": "glimpse", "actions": ["Admin", "Read", "Write", "List"],
	"credentials": [{"accessKey": "$AWS_ACCESS_KEY_ID", "secretKey": "$AWS_SECRET_ACCESS_KEY"}]}]}
JSON
	(cd "$s3_dir" && exec "$s3_home/bin/weed" server -dir="$s3_dir" \
		-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none \
		-master.volumeSizeLimitMB=1024 -volume.max=64 -volume.minFreeSpace=100MiB \
		-s3 -s3.config="$s3_dir/s3.json" -s3.port.iceberg=0 \
		-s3.localSocket="$s3_dir/s3.sock" -filer.localSocket="$s3_dir/filer.sock" \
		-s3.port="$s3_port" -s3.port.grpc=$((s3_port + 1)) \
		-master.port=$((s3_port + 2)) -master.port.grpc=$((s3_port + 3)) \
		-volume.port=$((s3_port + 4)) -volume.port.grpc=$((s3_port + 5)) \
		-filer.port=$((s3_port + 6)) -filer.port.grpc=$((s3_port + 7))) >"$s3_dir/log" 2>&1 </dev/null &
	s3_pid=$!

	# It is ready once it has stored an object.
	local deadline=$((SECONDS + 90))
	while kill -0 "$s3_pid" 2>/dev/null && [ "$SECONDS" -lt "$deadline" ]; do
		s3_put "$GLIMPSE_TEST_S3/glimpse-test" || true
		s3_put --data ready "$GLIMPSE_TEST_S3/glimpse-test/ready" && return 0
		sleep 0.5
	done
	echo "the S3 server did not start:" >&2
	tail -n 30 "$s3_dir/log" >&2
	stop_s3
	return 1
}

start_s3
