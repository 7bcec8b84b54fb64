package kafkatest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
)

// A trial has the values a to e in partition 0, and a ledger of the group "g".
type trial struct {
	fixture
	ledger *kafkatest.Ledger
}

// process reports one record for each letter.
func (tr trial) process(offset int64, values string) {
	for i, value := range strings.Split(values, "") {
		tr.ledger.Processed("t", 0, offset+int64(i), []byte(value))
	}
}

func (tr trial) commit(offset int64, epoch int32) {
	check(tr.t, tr.dial(0).commit(0, offset, epoch).Err())
}

func (tr trial) abort(value string) {
	txn, err := tr.Begin("t", 0)
	check(tr.t, err)
	check(tr.t, txn.Write(value))
	check(tr.t, txn.Abort())
}

func TestLedger(t *testing.T) {
	for name, tt := range map[string]struct {
		play  func(trial)
		want  string
		fails bool
	}{
		"all is well": {
			play: func(tr trial) {
				tr.process(3, "de")
				tr.process(0, "abc")
				tr.commit(5, 0)
			},
			want: "5 processed",
		},
		"repeats are told, but allowed": {
			play: func(tr trial) {
				tr.process(0, "abcd")
				tr.process(1, "bcde")
			},
			want: "8 processed | 3 repeated: | t-0 offsets 1 to 3",
		},
		"a gap and the end are skipped": {
			play: func(tr trial) {
				tr.process(0, "a")
				tr.process(2, "c")
			},
			want:  "2 processed | 3 skipped: | t-0 offset 1: not committed either | t-0 offsets 3 to 4: not committed either",
			fails: true,
		},
		"a commit comes first": {
			play: func(tr trial) {
				tr.process(0, "ab")
				tr.commit(4, 0)
				tr.commit(4, 0)
				tr.process(2, "cde")
			},
			want:  `5 processed | 2 committed too early: | t-0 offsets 2 to 3: client "me" committed offset 4 at 1ms`,
			fails: true,
		},
		"a commit is one too high, when all is processed": {
			play: func(tr trial) {
				tr.process(0, "abcde")
				tr.commit(6, 0)
				tr.commit(6, 0)
			},
			want:  `5 processed | 1 committed too early: | t-0 offset 5: client "me" committed offset 6, beyond the log's end, at 1ms`,
			fails: true,
		},
		"a commit from before a truncation has its epoch": {
			play: func(tr trial) {
				tr.process(0, "abcde")
				check(tr.t, tr.Truncate("t", 0, 3))
				tr.write(0, "x")
				tr.commit(5, 0)
				tr.process(3, "x")
			},
			want: "6 processed",
		},
		"a commit from before a truncation has no epoch": {
			play: func(tr trial) {
				tr.process(0, "abc")
				check(tr.t, tr.Truncate("t", 0, 3))
				tr.write(0, "x")
				tr.process(3, "de") // they were fetched before
				tr.commit(5, -1)
			},
			want: "5 processed | 1 skipped: | t-0 offset 3: lost, as the group's offset is 5" +
				` | 1 committed too early: | t-0 offset 3: client "me" committed offset 5 at 1ms`,
			fails: true,
		},
		"an old epoch excuses no commit without a truncation": {
			play: func(tr trial) {
				tr.process(0, "abcde")
				check(tr.t, tr.MoveLeader("t", 0, 1))
				tr.write(0, "x")
				tr.commit(6, 0)
				tr.process(5, "x")
			},
			want:  `6 processed | 1 committed too early: | t-0 offset 5: client "me" committed offset 6 at 1ms`,
			fails: true,
		},
		"what the cluster has lost is not owed": {
			play: func(tr trial) {
				check(tr.t, tr.DeleteRecords("t", 0, 2))
				check(tr.t, tr.Truncate("t", 0, 4))
				tr.process(2, "cd")
				tr.commit(4, 0)
			},
			want: "2 processed",
		},
		"a recreated topic is owed from its start": {
			play: func(tr trial) {
				tr.process(0, "ab")
				check(tr.t, tr.RecreateTopic("t", 1))
				tr.write(0, "a", "y")
			},
			want:  "2 processed | 2 skipped: | t-0 offsets 0 to 1: not committed either",
			fails: true,
		},
		"records that are not in the log": {
			play: func(tr trial) {
				tr.process(0, "abcde")
				tr.process(4, "xy")
				tr.ledger.Processed("other", 0, 0, nil)
			},
			want: "8 processed | 3 unexpected: | t-0 offset 4: the record at this offset has another value" +
				" | t-0 offset 5: no record has had this offset | other-0 offset 0: the ledger is not about this topic",
			fails: true,
		},
		"aborted and open transactions are not owed": {
			play: func(tr trial) {
				tr.abort("x")
				txn, err := tr.Begin("t", 0)
				check(tr.t, err)
				check(tr.t, txn.Write("y"))
				tr.write(0, "z")
				tr.process(0, "abcde")
				tr.commit(7, 0)
			},
			want: "5 processed",
		},
		"an aborted record under read_committed": {
			play: func(tr trial) {
				tr.abort("x")
				tr.process(0, "abcdex")
			},
			want:  "6 processed | 1 unexpected: | t-0 offset 5: its transaction is not committed, and all fetches were read_committed",
			fails: true,
		},
		"an aborted record under read_uncommitted": {
			play: func(tr trial) {
				tr.abort("x")
				c := tr.dial(0)
				call[*kmsg.FetchResponse](c, c.fetchRequest(0, 0), 12)
				tr.process(0, "abcdex")
			},
			want: "6 processed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, f fixture) {
				f.write(0, "a", "b")
				ledger := f.NewLedger("g", "t")
				f.write(0, "c", "d", "e")
				check(t, f.CreateTopic("other", 1))
				check(t, f.Write("other", 0, "not owed"))
				tt.play(trial{f, ledger})
				report := ledger.Wait(time.Minute)
				equal(t, "the report", strings.NewReplacer("\n\t", " | ", "\n", " | ").Replace(report.String()), tt.want)
				equal(t, "whether it fails", report.Err() != nil, tt.fails)
			})
		})
	}
}

func TestWaitEndsWithTheLastRecord(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		f.write(0, "a")
		ledger, began := f.NewLedger("g"), time.Now()
		time.AfterFunc(time.Second, func() { ledger.Processed("t", 0, 0, []byte("a")) })
		check(t, ledger.Wait(time.Hour).Err())
		equal(t, "the wait", time.Since(began), time.Second)

		f.write(0, "b")
		time.AfterFunc(time.Second, f.Close)
		equal(t, "skipped at Close", len(ledger.Wait(time.Hour).Skipped), 1)
		equal(t, "both waits", time.Since(began), 2*time.Second)
	})
}

func TestReportNamesTheSeed(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		ledger := f.NewLedger("g")
		check(t, f.RunFaults(t.Context(), kafkatest.Faults{Seed: 17}))
		wantError(t, ledger.Wait(0).Err(), "kafkatest: seed 17: 0 processed")
	})
}

func TestALedgerThatCannotFailFails(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		wrongTopic, wrongGroup := f.NewLedger("g", "tt"), f.NewLedger("gg", "t")
		f.write(0, "a")
		check(t, f.dial(0).commit(0, 1, 0).Err())
		wrongGroup.Processed("t", 0, 0, []byte("a"))
		wantError(t, wrongTopic.Wait(0).Err(), "has checked nothing")
		wantError(t, wrongGroup.Wait(0).Err(), `the ledger is for group "gg", but the cluster's groups are ["g"]`)
	})
}
