package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"
)

const (
	// format is what commits write. Format 1 is format 2 without its newer fields.
	format = 2
	// maxManifestBytes is room for some 100,000 segments.
	maxManifestBytes = 1 << 30
	// A manifest is a JSON object that opens with the checksum of all that follows.
	checksumOpening = `{"checksum":"%016x",`
	openingBytes    = len(`{"checksum":"0123456789abcdef",`)
)

// errNewer marks a manifest that a later version of glimpse wrote.
var errNewer = errors.New("use a newer glimpse")

// envelope is a manifest as stored.
type envelope struct {
	Format int `json:"format"`
	// Commits holds a random ID for this version and each of the latest before
	// it, newest first. By them a committer knows that its change is in.
	Commits []string `json:"commits"`
	Manifest
	Statistics map[string]*Statistics `json:"statistics,omitempty"` // by table
}

func encode(m *Manifest) ([]byte, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	object, err := json.Marshal(envelope{Format: format, Commits: m.commits, Manifest: *m, Statistics: m.statistics()})
	if err != nil {
		return nil, err
	}
	if len(object)+openingBytes > maxManifestBytes {
		return nil, fmt.Errorf("it would pass %d MiB: compact or drop tables", maxManifestBytes>>20)
	}
	return withChecksum(append(object[1:], '\n')), nil
}

func withChecksum(rest []byte) []byte { return append(opening(rest), rest...) }

func opening(rest []byte) []byte { return fmt.Appendf(nil, checksumOpening, xxh3.Hash(rest)) }

func decode(data []byte, version int64) (*Manifest, error) {
	// Unmarshal fills in the format even where other fields have changed type.
	var e envelope
	err := json.Unmarshal(data, &e)
	switch {
	case e.Format > format:
		return nil, fmt.Errorf("has format %d, and this glimpse reads up to format %d: %w", e.Format, format, errNewer)
	case len(data) < openingBytes || !bytes.Equal(data[:openingBytes], opening(data[openingBytes:])):
		return nil, errors.New("it is cut short or fails its checksum")
	case err != nil:
		return nil, err
	case e.Format < 1:
		return nil, errors.New("it has no format number")
	case e.Version != version:
		return nil, fmt.Errorf("it holds version %d", e.Version)
	}
	e.commits = e.Commits
	e.attach(e.Statistics)
	return &e.Manifest, e.validate()
}
