package builder

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/catalog"
)

func findUnchanged(ctx context.Context, recorded catalog.Source) (source.File, error) {
	if recorded.Location == stdinLocation {
		return source.File{}, errors.New("some of its rows came from standard input or a pipe, which cannot be read again")
	}
	file, err := source.Find(ctx, recorded.Location, recorded.Digest)
	found := newSourceFile(file)
	if err == nil {
		err = found.identify(ctx, recorded)
	}
	if err != nil {
		return source.File{}, fmt.Errorf("its source %s cannot be read: %w", recorded.Location, err)
	}
	if found.digest == recorded.Digest {
		return file, nil
	}
	return source.File{}, fmt.Errorf("its source %s has changed since the build", recorded.Location)
}

// reread parses one batch as it was parsed before, and presents it as fields.
func reread(ctx context.Context, files []source.File, read catalog.Read, fields []column.Field, emit func([]*column.Vector) error) error {
	o := sourceOptions(read.Reading, read.Columns)
	o.Rejects = io.Discard
	in, err := source.Open(ctx, files, o)
	if err != nil {
		return err
	}
	defer in.Close()
	// What has been emitted cannot be taken back, so no late value may change the reading.
	if err := in.Survey(ctx); err != nil {
		return err
	}
	from, err := rowset.Match(in.Fields(), fields)
	if err != nil {
		return fmt.Errorf("%s: %w", files[0].Location, err)
	}
	own, columns := rowset.Vectors(fields), make([]*column.Vector, len(fields))
	return in.Read(ctx, func(parsed []*column.Vector) error {
		for col, field := range fields {
			switch columns[col] = own[col]; {
			case from[col] < 0 || parsed[from[col]].Type == column.String && field.Type != column.String: // it had no type yet
				own[col].FillNulls(field.Type, parsed[0].Len())
			case parsed[from[col]].Type == field.Type:
				columns[col] = parsed[from[col]]
			case !own[col].Widen(parsed[from[col]], field.Type):
				return fmt.Errorf("%s: column %q has a value that does not fit %s", files[0].Location, field.Name, field.Type)
			}
		}
		return emit(columns)
	})
}
