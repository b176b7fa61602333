package query_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
)

func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "glimpse")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	store, err := blobs.Open(ctx, folder)
	if err != nil {
		log.Fatal(err)
	}
	rows := "city,hour,fare\n" + strings.Repeat("Lima,9,10\nLima,15,20\nLima,18,40\n", 30_000) + "Oslo,20,55\n"
	_, err = builder.Build(ctx, store, builder.Options{
		Table: "rides", Sources: []string{"-"}, Stdin: strings.NewReader(rows), ColumnSets: []string{"city"}, Seed: new(uint64(1)),
	})
	if err != nil {
		log.Fatal(err)
	}

	db, err := query.Open(ctx, store, query.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	result, err := db.Query(ctx, "SELECT city, avg(fare) FROM rides WHERE hour >= 12 GROUP BY city WITH ERROR 5%")
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range result.Rows {
		city, fare := row[0], row[1]
		fmt.Printf("%s %.1f [%.1f, %.1f] %s\n", city.Value.Text, fare.Value.Float, fare.Low, fare.High, fare.Status)
	}

	_, err = db.Query(ctx, "SELECT avg(fares) FROM rides")
	if fault, ok := errors.AsType[*query.SQLError](err); ok {
		fmt.Println(fault.Message)
	}
	// Output:
	// Lima 29.6 [29.0, 30.3] met
	// Oslo 55.0 [55.0, 55.0] exact
	// unknown column "fares"; did you mean "fare"?
}
