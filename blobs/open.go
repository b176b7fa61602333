package blobs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// ErrUnconfirmed marks a failed Put whose request may still be on its way, so
// that the object can appear later. After any other failure the object is
// either there already or never will be.
var ErrUnconfirmed = errors.New("the server did not confirm the write")

// Open returns the store at a location: a folder, or s3://bucket/prefix. Only a
// Put creates the folder. S3 is set up as AWS's own tools are, but instance
// metadata is asked only under AWS_EC2_METADATA_DISABLED=false.
func Open(ctx context.Context, location string) (Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	scheme, _, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return nil, errors.New("the store's location is empty: give a folder or s3://bucket/prefix")
	case !isURL:
		return openFolder(location)
	case scheme == "s3":
		return openS3(location)
	}
	return nil, fmt.Errorf("cannot open a store at %s://: give a folder or s3://bucket/prefix", scheme)
}

// CheckName refuses a name that could lead outside a store on any system.
func CheckName(name string) error {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, "\\\x00") {
		return fmt.Errorf("%q is not a name inside the store: %w", name, fs.ErrInvalid)
	}
	return nil
}
