import java.math.BigDecimal;
import java.sql.*;
import java.time.Instant;
import java.util.*;

/** Drives the server with pgJDBC. */
public class Client {
    static void expect(String want, ResultSet rows, String... columns) throws SQLException {
        List<String> got = new ArrayList<>();
        while (rows.next()) for (String column : columns) got.add(rows.getString(column));
        expect(want, String.join(" ", got));
    }

    static void expect(Object want, Object got) {
        if (!want.equals(got)) throw new AssertionError("got " + got + ", want " + want);
    }

    public static void main(String[] arguments) throws Exception {
        Map<String, String> env = System.getenv();
        String address = "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/glimpse?sslmode=require";
        try (Connection connection = DriverManager.getConnection(address, env.get("PGUSER"), env.get("PGPASSWORD"))) {
            expect(true, connection.isValid(10));
            metadata(connection.getMetaData());
            expect("public", connection.getSchema());
            connection.setReadOnly(true);
            connection.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
            expect(Connection.TRANSACTION_READ_UNCOMMITTED, connection.getTransactionIsolation());
            queries(connection, env.get("ENDLESS"));
        }
    }

    static void metadata(DatabaseMetaData about) throws SQLException {
        expect(16, about.getDatabaseMajorVersion());
        expect("glimpse", about.getCatalogs(), "TABLE_CAT");
        expect("information_schema pg_catalog public", about.getSchemas(), "TABLE_SCHEM");
        expect("events TABLE kinds TABLE", about.getTables(null, "public", "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE");
        expect("id int8 name text score float8 price numeric ok bool day date at timestamptz", about.getColumns(null, null, "kinds", "%"), "COLUMN_NAME", "TYPE_NAME");
        expect("4 18 2", about.getColumns(null, "public", "kinds", "price"), "ORDINAL_POSITION", "COLUMN_SIZE", "DECIMAL_DIGITS");
        expect("", about.getPrimaryKeys(null, "public", "kinds"), "COLUMN_NAME");
        expect("", about.getImportedKeys(null, "public", "kinds"), "FK_NAME");
        expect("", about.getExportedKeys(null, "public", "kinds"), "FK_NAME");
        expect("", about.getIndexInfo(null, "public", "kinds", false, true), "INDEX_NAME");
        expect("", about.getBestRowIdentifier(null, "public", "kinds", 0, true), "COLUMN_NAME");
        expect("", about.getProcedures(null, "public", "%"), "PROCEDURE_NAME");
        expect("", about.getFunctions(null, "public", "%"), "FUNCTION_NAME");
        expect("", about.getUDTs(null, "public", "%", null), "TYPE_NAME");
        expect(true, about.getTablePrivileges(null, "public", "kinds").next());
        expect(true, about.getTypeInfo().next());
        expect(true, about.getSQLKeywords().contains("limit"));
        expect(63, about.getMaxColumnNameLength());
        expect(Connection.TRANSACTION_READ_COMMITTED, about.getDefaultTransactionIsolation());
    }

    static void queries(Connection connection, String endless) throws SQLException {
        Timestamp at = Timestamp.from(Instant.parse("2024-01-31T05:00:00.250Z"));
        PreparedStatement first = connection.prepareStatement(
            "SELECT * FROM kinds WHERE id = ? AND score = ? AND price = ? AND ok = ? AND day = ? AND at = ? AND name LIKE ? AND id = ANY(?)");
        expect("timestamptz", first.getParameterMetaData().getParameterTypeName(6));
        for (int run = 0; run < 8; run++) { // the fifth turns to a named statement, and to binary
            first.setInt(1, 1);
            first.setDouble(2, 1.5);
            first.setBigDecimal(3, new BigDecimal("19.99"));
            first.setBoolean(4, true);
            first.setDate(5, java.sql.Date.valueOf("2024-01-31"));
            first.setTimestamp(6, at);
            first.setString(7, "<img%");
            first.setArray(8, connection.createArrayOf("int8", new Long[] {1L, 2L}));
            ResultSet row = first.executeQuery();
            expect(true, row.next());
            expect(List.of(1L, new BigDecimal("19.99"), "2024-01-31", at), List.of(row.getObject("id"), row.getObject("price"), row.getDate("day").toString(), row.getTimestamp("at")));
            expect("int8", row.getMetaData().getColumnTypeName(1));
        }

        connection.setAutoCommit(false);
        Statement statement = connection.createStatement();
        statement.setFetchSize(2);
        expect("0 1 2 3 4", statement.executeQuery("SELECT id FROM events WHERE id < 5"), "id");
        statement.setQueryTimeout(1);
        try {
            statement.executeQuery(endless);
            throw new AssertionError("the query was not cancelled");
        } catch (SQLException cancelled) {
            expect("57014", cancelled.getSQLState());
        }
        connection.rollback();
    }
}
