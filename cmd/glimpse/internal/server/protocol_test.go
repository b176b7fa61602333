package server_test

import (
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server"
)

// rawClient sends messages that no driver would let through.
type rawClient struct {
	net.Conn
	t      *testing.T
	client *pgproto3.Frontend
}

func (r *running) raw() *rawClient {
	conn := r.connect().PgConn().Conn()
	check(r.t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	return &rawClient{conn, r.t, pgproto3.NewFrontend(conn, conn)}
}

// expect sends the messages, and reads a reply for each word that is wanted.
func (c *rawClient) expect(want string, messages ...pgproto3.FrontendMessage) {
	c.t.Helper()
	for _, message := range messages {
		c.client.Send(message)
	}
	check(c.t, c.client.Flush())
	var got []string
	for range strings.Fields(want) {
		reply, err := c.client.Receive()
		word := strings.TrimPrefix(fmt.Sprintf("%T", reply), "*pgproto3.")
		switch m := reply.(type) {
		case *pgproto3.ErrorResponse:
			word = m.Severity + ":" + m.Code
		case *pgproto3.DataRow:
			word = fmt.Sprintf("%q", m.Values[0])
		case *pgproto3.CommandComplete:
			word = strings.ReplaceAll(string(m.CommandTag), " ", ":")
		case *pgproto3.ParameterDescription:
			word = strings.ReplaceAll(fmt.Sprint(m.ParameterOIDs), " ", ",")
		case *pgproto3.ReadyForQuery:
			word = "Ready:" + string(m.TxStatus)
		}
		if err != nil {
			word = "closed"
		}
		got = append(got, word)
	}
	equal(c.t, "replies", strings.Join(got, " "), want)
}

var (
	bind     = &pgproto3.Bind{}
	execute  = &pgproto3.Execute{}
	flush    = &pgproto3.Flush{}
	endBatch = &pgproto3.Sync{}
)

func TestExtendedQueryFollowsTheSpecification(t *testing.T) {
	c := start(t).raw()
	ids := &pgproto3.Parse{Name: "ids", Query: "SELECT id FROM kinds WHERE id >= $1"}
	bindIDs := &pgproto3.Bind{PreparedStatement: "ids", DestinationPortal: "p", Parameters: [][]byte{[]byte("1")}}
	two := &pgproto3.Execute{Portal: "p", MaxRows: 2}
	c.expect("ParseComplete [20] RowDescription", ids, &pgproto3.Describe{ObjectType: 'S', Name: "ids"}, flush)
	c.expect(`BindComplete "1" "2" PortalSuspended`, bindIDs, two, flush)
	c.expect(`"3" SELECT:1 SELECT:0 Ready:I`, two, two, endBatch)
	c.expect("ERROR:34000 Ready:I", two, endBatch) // the portal ended with its transaction

	c.expect("ERROR:42P05 Ready:I", ids, bindIDs, two, &pgproto3.Query{String: "SELECT 1"}, endBatch) // all is skipped up to Sync
	c.expect("BindComplete ERROR:42P03 Ready:I", bindIDs, bindIDs, endBatch)
	c.expect("ERROR:08P01 Ready:I", &pgproto3.Bind{PreparedStatement: "ids"}, endBatch)
	c.expect("ERROR:22P03 Ready:I", &pgproto3.Bind{PreparedStatement: "ids", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{1}}}, endBatch)
	c.expect("CloseComplete CloseComplete ERROR:26000 Ready:I",
		&pgproto3.Close{ObjectType: 'S', Name: "ids"}, &pgproto3.Close{ObjectType: 'P', Name: "none"}, bindIDs, endBatch)
	c.expect("ERROR:42601 Ready:I", &pgproto3.Parse{Query: "SELECT 1; SELECT 2"}, endBatch)

	describe := &pgproto3.Describe{ObjectType: 'P'}
	c.expect("ParseComplete BindComplete NoData EmptyQueryResponse Ready:I", &pgproto3.Parse{Query: " -- nothing"}, bind, describe, execute, endBatch)
	c.expect("ParseComplete BindComplete NoData BEGIN Ready:T", &pgproto3.Parse{Query: "BEGIN"}, bind, describe, execute, endBatch)
	c.expect("ERROR:0A000 Ready:E", &pgproto3.FunctionCall{})
	c.expect("ERROR:25P02 Ready:E", &pgproto3.Parse{Query: "SELECT 1"}, endBatch)
	c.expect("ROLLBACK Ready:I", &pgproto3.Query{String: "COMMIT"})
}

func TestDeclaredTypeOfAParameterHolds(t *testing.T) {
	c := start(t).raw()
	c.expect(`ParseComplete [701,23] RowDescription BindComplete "\x00\x00\x00\x00\x00\x00\x00\a" SELECT:1 Ready:I`,
		&pgproto3.Parse{Query: "SELECT $2 FROM kinds WHERE id > $1", ParameterOIDs: []uint32{pgtype.Float8OID, pgtype.Int4OID}},
		&pgproto3.Describe{ObjectType: 'S'},
		&pgproto3.Bind{Parameters: [][]byte{[]byte("2.6"), []byte("7")}, ResultFormatCodes: []int16{1}}, execute, endBatch)
}

func TestBadMessagesEndOnlyTheirConnection(t *testing.T) {
	r := start(t)
	for want, message := range map[string][]byte{
		"FATAL:54000 closed": binary.BigEndian.AppendUint32([]byte{'Q'}, 1<<30),
		"FATAL:08P01 closed": {'?', 0, 0, 0, 4},
	} {
		c := r.raw()
		_, err := c.Write(message)
		check(t, err)
		c.expect(want)
	}
	equal(t, "the next client", ask(t, r.connect(), "SELECT 1"), "1")
}

func TestIdleConnectionIsClosed(t *testing.T) {
	start(t, func(o *server.Options) { o.Limits.IdleTime = 200 * time.Millisecond }).raw().expect("FATAL:57P05 closed")
}
