// Package deltalog replays the transaction log of a Delta Lake table, after the Delta
// Transaction Log Protocol, to find its live files. It reads none of those files.
package deltalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Content is an open file of the log.
type Content interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// action is a line of a commit or a row of a checkpoint. Other kinds of action do not concern a reader.
type action struct {
	Add      fileAction `json:"add"`
	Remove   fileAction `json:"remove"`
	Sidecar  fileAction `json:"sidecar"`
	Metadata metadata   `json:"metaData"`
	Protocol protocol   `json:"protocol"`
}

type fileAction struct {
	Path            string            `json:"path"`
	PartitionValues map[string]string `json:"partitionValues"`
	DeletionVector  struct {
		StorageType string `json:"storageType"`
	} `json:"deletionVector"`
}

// replay is the state of a table at some version.
type replay struct {
	open     func(name string) (Content, error)
	resolve  func(*url.URL) (string, bool)
	live     map[string]fileAction // by name in the table, or by path for a file outside
	metadata metadata
	protocol protocol
}

// Read returns the newest version of a table. names are the files in its _delta_log folder, which
// open opens. resolve gives the name within the table's folder of a data file, if it lies there.
func Read(ctx context.Context, names []string, open func(name string) (Content, error), resolve func(*url.URL) (string, bool)) (*Table, error) {
	checkpoint, commits, err := plan(names)
	if err != nil {
		return nil, err
	}
	r := &replay{open: open, resolve: resolve, live: map[string]fileAction{}}
	for _, name := range slices.Concat(checkpoint, commits) {
		if err := r.apply(ctx, name, slices.Contains(checkpoint, name)); err != nil {
			return nil, err
		}
	}
	return r.table()
}

// plan returns the files of the newest complete checkpoint, and the commits after it.
func plan(names []string) (checkpoint, commits []string, _ error) {
	isCommit, parts := map[int64]bool{}, map[string][]string{}
	start, last := int64(-1), int64(-1)
	for _, name := range slices.Sorted(slices.Values(names)) {
		fields := strings.Split(name, ".")
		version, err := strconv.ParseInt(fields[0], 10, 64)
		if err != nil || len(fields[0]) != 20 {
			continue
		}
		switch kind := strings.Join(fields[1:], "."); {
		case kind == "json":
			isCommit[version], last = true, version
		case !strings.HasPrefix(kind, "checkpoint.") || path.Ext(name) != ".parquet" && path.Ext(name) != ".json":
		case len(fields) < 5: // classic, or named by a UUID
			checkpoint, start = []string{name}, version
		default: // one of several parts
			key := fields[0] + fields[3]
			parts[key] = append(parts[key], name)
			if total, _ := strconv.Atoi(fields[3]); len(parts[key]) == total {
				checkpoint, start = parts[key], version
			}
		}
	}
	if start < 0 && last < 0 {
		return nil, nil, errors.New("its log has no commit")
	}
	for version := start + 1; version <= last; version++ {
		if !isCommit[version] {
			return nil, nil, fmt.Errorf("its log lacks version %d, and no checkpoint covers that", version)
		}
		commits = append(commits, fmt.Sprintf("%020d.json", version))
	}
	return checkpoint, commits, nil
}

// apply takes the actions of one file. They have no order, and a commit may remove
// a path and add it again with another deletion vector, so the additions come last.
func (r *replay) apply(ctx context.Context, name string, isCheckpoint bool) error {
	added := map[string]fileAction{}
	var sidecars []string
	err := r.each(ctx, name, func(a *action) {
		switch {
		case a.Add.Path != "":
			added[r.key(a.Add.Path)] = a.Add
		case a.Remove.Path != "" && !isCheckpoint:
			delete(r.live, r.key(a.Remove.Path))
		case a.Sidecar.Path != "":
			sidecars = append(sidecars, "_sidecars/"+path.Base(parsePath(a.Sidecar.Path).Path))
		case a.Metadata.Schema != "":
			r.metadata = a.Metadata
		case a.Protocol.Version != 0:
			r.protocol = a.Protocol
		}
	})
	if err != nil {
		return fmt.Errorf("_delta_log/%s: %w", name, err)
	}
	maps.Copy(r.live, added)
	for _, sidecar := range sidecars {
		if strings.HasPrefix(name, "_sidecars/") {
			return fmt.Errorf("_delta_log/%s: a sidecar names another", name)
		}
		if err := r.apply(ctx, sidecar, true); err != nil {
			return err
		}
	}
	return nil
}

// parsePath reads a URI, or else a name that its writer did not escape.
func parsePath(text string) *url.URL {
	if uri, err := url.Parse(text); err == nil && uri.Opaque == "" && uri.RawQuery == "" && uri.Fragment == "" {
		return uri
	}
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return &url.URL{Path: text}
}

func (r *replay) key(path string) string {
	uri := parsePath(path)
	if name, inside := r.resolve(uri); inside {
		return name
	}
	return "//" + uri.Host + uri.Path
}

func (r *replay) each(ctx context.Context, name string, visit func(*action)) error {
	content, err := r.open(name)
	if err != nil {
		return err
	}
	defer content.Close()
	if path.Ext(name) != ".json" {
		return eachRow(ctx, content, visit)
	}
	for lines := json.NewDecoder(io.NewSectionReader(content, 0, content.Size())); ; {
		var a action
		if err := lines.Decode(&a); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		visit(&a)
	}
}
