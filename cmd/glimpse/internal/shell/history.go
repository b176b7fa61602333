package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
)

// history is a file with an entry on each line. Entries are appended one by one,
// so that shells running at once, or killed, lose none.
type history struct {
	path   string
	editor *liner.State
	log    *screen.Log
}

func (h *history) load() {
	if h.path == "" {
		return
	}
	text, err := os.ReadFile(h.path)
	if !errors.Is(err, fs.ErrNotExist) {
		h.check(err)
	}
	for entry := range strings.Lines(string(text)) {
		h.editor.AppendHistory(screen.Clean(strings.TrimSuffix(entry, "\n")))
	}
}

func (h *history) add(entry string) {
	entry = screen.Clean(strings.ReplaceAll(entry, "\t", " "))
	h.editor.AppendHistory(entry)
	if h.path != "" {
		h.check(h.append(entry))
	}
}

func (h *history) append(entry string) error {
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600) // statements hold the user's data
	if err != nil {
		return err
	}
	_, err = file.WriteString(entry + "\n")
	return errors.Join(err, file.Close())
}

func (h *history) check(err error) {
	if err != nil {
		h.log.Note("the history will not be saved: " + err.Error())
		h.path = ""
	}
}
