package handler

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kafkatest"
)

func TestNoOrderIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := kafkatest.NewCluster(3)
		defer cluster.Close()
		check(t, cluster.CreateTopic("orders", 4))
		ledger := cluster.NewLedger("billing")
		billing := Billing{Charge: func(_ context.Context, p consumer.Partition, offset int64, order []byte) error {
			time.Sleep(20 * time.Millisecond)
			ledger.Processed(p.Topic, p.Index, offset, order)
			return nil
		}}

		c, err := client.New(client.Config{
			Config:  consumer.Config{Brokers: cluster.Addrs(), Group: "billing", Topics: []string{"orders"}},
			Dial:    cluster.Dial,
			Workers: 4,
			Logger:  slog.New(slog.NewTextHandler(t.Output(), nil)),
		})
		check(t, err)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		ended := make(chan error, 1)
		go func() { ended <- c.Run(ctx, billing.Handle) }()

		check(t, cluster.RunFaults(ctx, kafkatest.Faults{Seed: 1})) // a minute of records and faults
		report := ledger.Wait(5 * time.Minute)
		stop()
		check(t, errors.Join(report.Err(), <-ended))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
