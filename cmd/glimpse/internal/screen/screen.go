// Package screen writes to terminals, and to the pipes and files that stand in
// for them. It knows nothing of results or stores.
package screen

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

// Screen is an output stream.
type Screen struct {
	io.Writer
	// Terminal is set where a person reads the stream as it is written.
	Terminal bool

	size   func() (width, height int)
	redraw bool
	color  bool
	drawn  int // lines of the frame that the next one replaces
}

// New finds out what a file is connected to.
func New(file *os.File) *Screen {
	fd := int(file.Fd())
	if !term.IsTerminal(fd) {
		return Plain(file, 0)
	}
	capable := os.Getenv("TERM") != "dumb"
	return &Screen{
		Writer: file, Terminal: true, redraw: capable, color: capable && os.Getenv("NO_COLOR") == "",
		size: func() (int, int) {
			width, height, _ := term.GetSize(fd) // an unknown size is no limit
			return width, height
		},
	}
}

// Plain returns a screen without colour or redrawing. A width of 0 is no limit.
func Plain(w io.Writer, width int) *Screen {
	return &Screen{Writer: w, size: func() (int, int) { return width, 0 }}
}

// Until makes writes fail once ctx is done, even one that waits for a slow reader, until restore is called.
func (s *Screen) Until(ctx context.Context) (restore func()) {
	usual := s.Writer
	s.Writer = interruptible{ctx, usual}
	return func() { s.Writer = usual }
}

type interruptible struct {
	ctx context.Context
	to  io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	done, own := make(chan error, 1), slices.Clone(p) // the write may outlast this call
	go func() {
		var err error
		n, err = w.to.Write(own)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-w.ctx.Done():
		return 0, w.ctx.Err()
	}
}

// Width returns the columns that a line may take now, or 0 for any number.
func (s *Screen) Width() int {
	width, _ := s.size()
	return width
}

// Style is a way to set text off. Nothing depends on it being seen.
type Style string

// The values are ANSI graphic renditions.
const (
	Normal  Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Warning Style = "33"
	Accent  Style = "36"
)

// Paint returns text in a style, where the screen has colour.
func (s *Screen) Paint(style Style, text string) string {
	if !s.color || style == Normal || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Print writes lines that stay, in place of any frame.
func (s *Screen) Print(lines ...string) error {
	var b strings.Builder
	b.WriteString(s.erase())
	for _, line := range lines {
		b.WriteString(line)
		b.WriteByte('\n')
	}
	_, err := io.WriteString(s, b.String())
	return err
}

// Draw shows a frame until the next Draw or Print. A frame that is too high
// loses lines before its last one, since what scrolls away cannot be erased. It
// also stays off the top row, where tmux would save each frame that is erased.
func (s *Screen) Draw(lines ...string) {
	if !s.redraw {
		return
	}
	if _, height := s.size(); height > 4 && len(lines) > height-2 {
		lines = append(lines[:height-4:height-4], "…", lines[len(lines)-1])
	}
	// With wrapping off, each line takes exactly one row.
	fmt.Fprint(s, s.erase(), "\x1b[?7l", strings.Join(lines, "\n"), "\x1b[?7h\n")
	s.drawn = len(lines)
}

func (s *Screen) erase() string {
	if s.drawn == 0 {
		return ""
	}
	up := s.drawn
	s.drawn = 0
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", up)
}

// Wrap breaks clean text into lines between its words.
func (s *Screen) Wrap(text string) []string { return s.Flow(strings.Split(text, " "), " ") }

// Flow joins parts with a separator into as few lines as the width allows.
func (s *Screen) Flow(parts []string, separator string) (lines []string) {
	width := s.Width()
	for _, part := range parts {
		if last := len(lines) - 1; last >= 0 && (width == 0 || Width(lines[last]+separator+part) <= width) {
			lines[last] += separator + part
		} else {
			lines = append(lines, part)
		}
	}
	return lines
}
