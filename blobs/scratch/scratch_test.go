package scratch

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entries(t *testing.T, dir string) int {
	t.Helper()
	found, err := os.ReadDir(dir)
	must(t, err)
	return len(found)
}

// TestMain can be the process that is killed, which waits with its rows written.
func TestMain(m *testing.M) {
	dir := os.Getenv("SCRATCH_TEST_FOLDER")
	if dir == "" {
		os.Exit(m.Run())
	}
	folder, _ := NewFolder(dir)
	defer folder.Close()
	file, _ := NewFile(dir)
	defer file.Close()
	file.WriteString("rows")
	rows := filepath.Join(folder.Path(), "rows")
	os.WriteFile(rows, []byte("rows"), 0o666)
	fmt.Println(rows)
	io.Copy(io.Discard, os.Stdin)
}

func TestClearTakesOnlyWhatAnEndedProcessLeft(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, prefix+"notes", "files"), 0o777))
	process := exec.CommandContext(t.Context(), os.Args[0])
	process.Env = append(os.Environ(), "SCRATCH_TEST_FOLDER="+dir)
	_, err := process.StdinPipe()
	must(t, err)
	out, err := process.StdoutPipe()
	must(t, err)
	must(t, process.Start())
	line := bufio.NewScanner(out)
	line.Scan()

	Clear(dir)
	_, err = os.Stat(line.Text())
	must(t, err)

	must(t, process.Process.Kill())
	process.Wait()
	if Clear(dir); entries(t, dir) != 1 {
		t.Errorf("%d entries are left, want only the user's own", entries(t, dir))
	}
}

func TestConcurrentClearsSpareFoldersInUse(t *testing.T) {
	dir := t.TempDir()
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for range 50 {
				folder, err := NewFolder(dir)
				if err != nil {
					t.Error(err)
					return
				}
				Clear(dir)
				if err := os.WriteFile(filepath.Join(folder.Path(), "rows"), nil, 0o666); err != nil {
					t.Error(err)
				}
				if err := folder.Close(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	if users.Wait(); entries(t, dir) > 0 {
		t.Errorf("%d entries are left", entries(t, dir))
	}
}
