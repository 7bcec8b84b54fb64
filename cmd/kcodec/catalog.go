package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/render"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/wire"
)

// blobs are the messages that travel inside others, and tell their own version.
func blobs() []wire.Message {
	all := []wire.Message{
		kmsg.NewConsumerProtocolSubscription(), kmsg.NewConsumerProtocolAssignment(),
		kmsg.NewStickyAssignorUserData(), kmsg.NewCooperativeStickyAssignorUserData(),
		kmsg.NewConnectProtocolMetadata(), kmsg.NewConnectProtocolAssignment(),
		kmsg.NewControlRecordTypeSchema(), kmsg.NewEndTxnMarker(), kmsg.NewAbortedTxn(), kmsg.NewDefaultPrincipalData(),
		kmsg.NewLeaderChangeMessage(), kmsg.NewSnapshotHeaderRecord(), kmsg.NewSnapshotFooterRecord(),
		kmsg.NewKRaftVersionRecord(), kmsg.NewVotersRecord(),
	}
	const recordTypes = 64 // past the last of any topic
	for _, topic := range render.InternalTopics {
		for recordType := range int16(recordTypes) {
			// A committed offset has a second type, with the same messages.
			if r := kmsg.NewCoordinatorRecord(topic, recordType); r != nil && r.Key.Schema().RecordType.V == recordType {
				all = append(all, r.Key, r.Value)
			}
		}
	}
	for recordType := range int16(recordTypes) {
		if m := kraft.NewMessage(recordType); m != nil {
			all = append(all, m)
		}
	}
	return all
}

// bodies are all messages.
func bodies() []wire.Message {
	all := append(blobs(), header.NewRequest(), header.NewResponse())
	for _, api := range kmsg.APIs() {
		all = append(all, kmsg.NewRequest(api.Key), kmsg.NewResponse(api.Key))
	}
	return all
}

var errUnknownName = errors.New(`not a name that is known here; see "kcodec apis"`)

// fold makes JoinGroup, joingroup and the JOIN_GROUP of Kafka's logs one name.
func fold(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}

func findMessage(name string, among []wire.Message) (wire.Message, error) {
	name = fold(name)
	for _, m := range among {
		if full := fold(m.Schema().Name); name == full || "consumerprotocol"+name == full {
			return m, nil
		}
	}
	return nil, errUnknownName
}

func findResponse(name string) (wire.Response, error) {
	for _, api := range kmsg.APIs() {
		if full := fold(api.Key.String()); name == strconv.Itoa(int(api.Key)) || fold(name) == full || fold(name) == full+"response" {
			return kmsg.NewResponse(api.Key), nil
		}
	}
	return nil, errUnknownName
}

func listAPIs(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "KEY\tAPI\tVERSIONS\tFLEXIBLE")
	for _, api := range kmsg.APIs() {
		flexible := api.FlexibleVersions
		if !flexible.Has(api.MaxVersion) {
			flexible = "none"
		}
		fmt.Fprintf(w, "%d\t%[1]v\t%d-%d\t%s\n", api.Key, api.MinVersion, api.MaxVersion, flexible)
	}
	fmt.Fprintln(w, "\nBLOB\tVERSIONS")
	for _, m := range blobs() {
		s := m.Schema()
		fmt.Fprintf(w, "%s\t%d-%d\n", s.Name, s.MinVersion, s.MaxVersion)
	}
	return w.Flush()
}
