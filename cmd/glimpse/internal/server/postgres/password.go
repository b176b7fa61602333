package postgres

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

const (
	scramIterations = 4096 // PostgreSQL's default
	plainScram      = "SCRAM-SHA-256"
	boundScram      = "SCRAM-SHA-256-PLUS"
)

// password checks the one password, for any user name.
type password struct {
	server *scram.Server
	// binding ties a login to the server's certificate. Without TLS it is not supported.
	binding scram.ChannelBinding
}

func newPassword(text string, config *tls.Config) (p *password, err error) {
	client, err := scram.SHA256.NewClient("", text, "")
	if err != nil { // clients too use a password as it is where it cannot be normalised
		client, _ = scram.SHA256.NewClientUnprepped("", text, "")
	}
	stored, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: rand.Text(), Iters: scramIterations})
	if err != nil {
		return nil, err
	}
	p = new(password)
	if config != nil {
		// Some signatures, such as Ed25519, define no binding.
		p.binding, _ = scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{config.Certificates[0].Leaf}})
	}
	p.server, err = scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return stored, nil })
	return p, err
}

func (s *session) authenticate(user string) error {
	p, w := s.server.password, s.wire
	if p == nil {
		return nil
	}
	refused := service.Faultf(wrongPassword, "password authentication failed for user %q", user)
	mechanisms := []string{plainScram}
	if p.binding.IsSupported() {
		mechanisms = []string{boundScram, plainScram}
	}
	w.decoder.SetMaxBodyLen(startupBytes)
	w.send(&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms})
	first, err := receiveSASL[*pgproto3.SASLInitialResponse](w, pgproto3.AuthTypeSASL)
	if err != nil {
		return err
	}
	conversation := p.server.NewConversationWithChannelBinding(p.binding)
	challenge, err := conversation.Step(string(first.Data))
	if err != nil || !slices.Contains(mechanisms, first.AuthMechanism) {
		return refused
	}
	w.send(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	proof, err := receiveSASL[*pgproto3.SASLResponse](w, pgproto3.AuthTypeSASLContinue)
	if err != nil {
		return err
	}
	signature, err := conversation.Step(string(proof.Data))
	if err != nil || !conversation.Valid() {
		return refused
	}
	w.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

func receiveSASL[T pgproto3.FrontendMessage](w *wire, step uint32) (response T, err error) {
	if err := w.decoder.SetAuthType(step); err != nil {
		return response, err
	}
	message, err := w.decoder.Receive()
	if err != nil {
		return response, err
	}
	response, ok := message.(T)
	if !ok {
		return response, service.Faultf(protocolViolation, "expected a SASL response")
	}
	return response, nil
}
