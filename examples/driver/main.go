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
	err := consume(ctx, os.Args[1], os.Args[2], os.Args[3], func(p consumer.Partition, r *record.Record) error {
		_, err := fmt.Printf("%v@%d %q\n", p, r.Offset, r.Value)
		return err
	})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// consume reads until ctx ends, handle fails, or a batch is damaged.
func consume(ctx context.Context, broker, group, topic string, handle func(consumer.Partition, *record.Record) error) error {
	core, err := consumer.NewCore(consumer.Config{Brokers: []string{broker}, Group: group, Topics: []string{topic}})
	if err != nil {
		return err
	}
	d := drive(core)
	stop := func(now time.Time) { core.Close(now, 30*time.Second) }
	defer context.AfterFunc(ctx, func() { d.call(stop) })()
	s := record.Scanner{Decompressor: new(compress.Codecs)}
	for {
		switch e := d.next(); e.Kind {
		case consumer.EventRecords:
			e.Records.Scan(&s)
			for err == nil && s.Next() {
				err = handle(e.Records.Partition, s.Record())
			}
			d.call(func(now time.Time) {
				if err == nil {
					err = core.Finish(e.Records, &s)
				} else { // only the records before the one that has failed count
					core.Advance(e.Records, s.Offset())
					_ = core.Finish(e.Records, nil)
				}
				if err != nil {
					stop(now)
				}
			})
		case consumer.EventClosed:
			return err
		default:
			if e.Err != nil {
				log.Print(e.Kind, ": ", e.Err) // Core tries again
			}
		}
	}
}
