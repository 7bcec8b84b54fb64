package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/record"
)

var errDatabase = errors.New("the connection to the database has broken")

// open returns a database in which every nth commit fails.
func open(t *testing.T, nth int) (*sql.DB, *memory) {
	commits := 0
	m := &memory{tables: tables{positions: map[string]position{}}}
	m.onCommit = func() error {
		commits++
		if commits%nth == 0 {
			return errDatabase
		}
		return nil
	}
	db := sql.OpenDB(m)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return db, m
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachRecordIsStoredOnceThroughFaults(t *testing.T) {
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			cluster := kafkatest.NewCluster(3)
			defer cluster.Close()
			check(t, cluster.CreateTopic("orders", 4))
			db, m := open(t, 40)
			cfg := client.Config{
				// With ManualCommit, Kafka has no offsets that could hide a fault of the recipe.
				Config: consumer.Config{Brokers: cluster.Addrs(), Group: "billing", Topics: []string{"orders"}, ManualCommit: true},
				Dial:   cluster.Dial, Workers: 2, Logger: slog.New(slog.DiscardHandler),
			}

			ctx, stop := context.WithTimeout(t.Context(), 10*time.Minute)
			defer stop()
			var members sync.WaitGroup
			for range 2 {
				members.Go(func() {
					for ctx.Err() == nil {
						if err := Run(ctx, cfg, db); err != nil && !errors.Is(err, errDatabase) && !errors.Is(err, ErrFenced) {
							t.Error(err)
							return
						}
					}
				})
			}
			var written []string
			check(t, cluster.RunFaults(ctx, kafkatest.Faults{Seed: seed, Record: func(string) record.Record {
				written = append(written, fmt.Sprintf("order %05d", len(written)))
				return record.Record{Value: []byte(written[len(written)-1])}
			}}))
			members.Wait()
			if stored := slices.Sorted(slices.Values(m.orders)); len(written) == 0 || !slices.Equal(stored, written) {
				t.Errorf("seed %d: %d records are stored, and they are not the %d that were written", seed, len(stored), len(written))
			}
		})
	}
}

func TestAnEarlierOwnerStoresNothing(t *testing.T) {
	db, m := open(t, 1000)
	p := consumer.Partition{Topic: "orders"}
	earlier, later := store{db: db, owner: "earlier"}, store{db: db, owner: "later"}
	for _, s := range []store{earlier, later} {
		_, _, err := s.claim(t.Context(), p)
		check(t, err)
	}
	b := &client.Batch{Partition: p, Records: []record.Record{{Value: []byte("order")}}, End: consumer.Position{Offset: 1}}
	if err := earlier.save(t.Context(), b); !errors.Is(err, ErrFenced) || len(m.orders) != 0 {
		t.Errorf("got %v, and stored %q; want ErrFenced", err, m.orders)
	}
}
