// Command driver is the smallest whole driver of consumer.Core. It prints the records of a topic.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: driver host:port group topic")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := consume(ctx, os.Args[1], os.Args[2], os.Args[3], func(p consumer.Partition, r *record.Record) {
		fmt.Printf("%v@%d %q\n", p, r.Offset, r.Value)
	})
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func consume(ctx context.Context, broker, group, topic string, handle func(consumer.Partition, *record.Record)) error {
	core, err := consumer.NewCore(consumer.Config{Brokers: []string{broker}, Group: group, Topics: []string{topic}})
	if err != nil {
		return err
	}
	d := drive(core)
	context.AfterFunc(ctx, func() { d.input(func(now time.Time) { core.Close(now, 30*time.Second) }) })
	s := record.Scanner{Decompressor: new(compress.Codecs)}
	for {
		e := d.next()
		switch e.Kind {
		case consumer.EventRecords:
			for e.Records.Scan(&s); s.Next(); {
				handle(e.Records.Partition, s.Record())
			}
			d.call(func(time.Time) { e.Err = core.Finish(e.Records, &s) })
		case consumer.EventClosed:
			return nil
		}
		if e.Err != nil {
			log.Print(e.Err) // Core tries again
		}
	}
}
