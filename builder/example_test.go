package builder_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
)

func ExampleBuild() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "store")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	store, err := blobs.Open(ctx, folder) // or s3://bucket/prefix
	if err != nil {
		log.Fatal(err)
	}

	summary, err := builder.Build(ctx, store, builder.Options{
		Table:      "flights",
		Sources:    []string{"-"}, // or files, globs, folders and s3:// locations
		Stdin:      strings.NewReader("carrier,distance\nAA,1089\nUA,1400\nAA,733\n"),
		ColumnSets: []string{"carrier"},
		Budget:     "50%",
	})
	if err != nil {
		log.Fatal(err)
	}
	table := summary.Table
	fmt.Println(table.Rows(), "rows of", table.Columns)
	for i, family := range table.Segments[0].Families {
		fmt.Println("column set", table.ColumnSets[i], "strata:", family.Strata.Rows)
	}
	// Output:
	// 3 rows of [{carrier string} {distance int}]
	// column set [] strata: 1
	// column set [carrier] strata: 2
}
