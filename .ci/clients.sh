# Source this to install the PostgreSQL clients and the browser that the server's
# tests drive. It exports the GLIMPSE_TEST_* variables by which they are found.
# Debian's packages go on the system, which takes root or sudo where one is missing.

clients_python="$HOME/.cache/glimpse/python-clients"
clients_node="$HOME/.cache/glimpse/node-clients"

install_clients() {
	local missing=() as_root=()
	export GLIMPSE_TEST_JDBC=/usr/share/java/postgresql.jar
	command -v psql >/dev/null || missing+=(postgresql-client)
	command -v chromium >/dev/null || missing+=(chromium fonts-dejavu-core)
	command -v javac >/dev/null || missing+=(default-jdk-headless)
	[ -e "$GLIMPSE_TEST_JDBC" ] || missing+=(libpostgresql-jdbc-java)
	if [ "${#missing[@]}" -gt 0 ]; then
		[ "$(id -u)" = 0 ] || as_root=(sudo)
		"${as_root[@]}" apt-get update -qq || return 1
		"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null || return 1
	fi
	GLIMPSE_TEST_PSQL="$(command -v psql)" GLIMPSE_TEST_CHROMIUM="$(command -v chromium)"
	export GLIMPSE_TEST_PSQL GLIMPSE_TEST_CHROMIUM

	export GLIMPSE_TEST_PYTHON="$clients_python/bin/python"
	[ -x "$GLIMPSE_TEST_PYTHON" ] ||
		micromamba create -q -y -p "$clients_python" -c conda-forge psycopg psycopg2 sqlalchemy pandas asyncpg || return 1

	export GLIMPSE_TEST_NODE_MODULES="$clients_node/node_modules"
	[ -d "$GLIMPSE_TEST_NODE_MODULES/playwright-core" ] ||
		npm install --silent --prefix "$clients_node" pg@8 pg-cursor@2 playwright-core@1
}

install_clients
