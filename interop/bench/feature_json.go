package main

import (
	"bytes"
	"encoding/json"

	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/wire"
)

// Package kjson, against encoding/json on kmsg's structs. Their keys differ, so a result is the
// bytes of the message that the JSON stands for.

func init() {
	const peer = "encoding/json"
	for _, src := range []sizedSource{commits, joinResponses, metadataAnswers} {
		register(
			src.feature("kjson/"+src.name+"/marshal", peer, marshalJSON),
			src.feature("kjson/"+src.name+"/unmarshal", peer, func(t traffic) job { return unmarshalJSON(t, bytes.Clone) }),
			src.feature("kjson/"+src.name+"/unmarshal-sorted", peer, func(t traffic) job { return unmarshalJSON(t, sortedAndIndented) }),
		)
	}
}

func (b *body) oursFromJSON(text []byte) wire.Message {
	m := b.newOurs()
	must(kjson.Unmarshal(text, m, b.version))
	return m
}

func (b *body) franzFromJSON(text []byte) franzMessage {
	f := b.newFranz()
	must(json.Unmarshal(text, f))
	return f
}

func marshalJSON(t traffic) job {
	ms, fs := decodedAs[wire.Message, franzMessage](t)
	ours := func(out *transcript) {
		for k, m := range ms {
			text, err := kjson.Marshal(m, t[k].version)
			must(err)
			if out != nil {
				out.addOurs(t[k].oursFromJSON(text), t[k].version)
			}
		}
	}
	peer := func(out *transcript) {
		for k, f := range fs {
			text, err := json.Marshal(f)
			must(err)
			if out != nil {
				out.addFranz(t[k].franzFromJSON(text))
			}
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

// unmarshalJSON reads into new messages what each side has written, after format has laid it out.
func unmarshalJSON(t traffic, format func([]byte) []byte) job {
	var ourTexts, peerTexts [][]byte
	for k := range t {
		m, f := t[k].decoded()
		text, err := kjson.Marshal(m, t[k].version)
		must(err)
		ourTexts = append(ourTexts, format(text))
		text, err = json.Marshal(f)
		must(err)
		peerTexts = append(peerTexts, format(text))
	}
	ours := func(out *transcript) {
		for k, text := range ourTexts {
			out.addOurs(t[k].oursFromJSON(text), t[k].version)
		}
	}
	peer := func(out *transcript) {
		for k, text := range peerTexts {
			out.addFranz(t[k].franzFromJSON(text))
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

// sortedAndIndented lays JSON out as "jq -S" does.
func sortedAndIndented(text []byte) []byte {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	var value any
	must(d.Decode(&value))
	text, err := json.MarshalIndent(value, "", "  ")
	must(err)
	return text
}
