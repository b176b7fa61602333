package main

import (
	"context"
	"crypto/rand"
	"io"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/glimpse/glimpse/blobs"
)

// s3 points a script at the server of .ci/s3.sh, or uploads a file to it.
func s3(ts *testscript.TestScript, _ bool, args []string) {
	switch args[0] {
	case "connect":
		if os.Getenv("AWS_ENDPOINT_URL") != os.Getenv("GLIMPSE_TEST_S3") || os.Getenv("AWS_ENDPOINT_URL_S3") != "" {
			ts.Fatalf("AWS_ENDPOINT_URL must name the test server alone: source .ci/s3.sh")
		}
		for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"} {
			ts.Setenv(name, os.Getenv(name))
		}
		ts.Setenv("S3", "s3://glimpse-test/scripts-"+rand.Text())
	case "put":
		store := must[blobs.Store](ts)(blobs.Open(context.Background(), ts.Getenv("S3")))
		ts.Check(store.Put(context.Background(), args[1], func(w io.Writer) error {
			_, err := io.WriteString(w, ts.ReadFile(args[1]))
			return err
		}))
	default:
		ts.Fatalf("unknown: s3 %s", args[0])
	}
}
