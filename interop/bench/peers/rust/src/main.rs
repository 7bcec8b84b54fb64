//! Times the crate named by the argument, for the benchmark. ../../../peer.go describes the dialogue.

use std::{collections::HashMap, hint::black_box, io::stdin, time::Instant};

use bytes::{Buf, Bytes, BytesMut};

/// One pass over a workload. It returns a sum that the benchmark checks.
type Job = Box<dyn FnMut() -> usize>;

/// Builds the decode or encode job of one message type. `$decode` reads a body, and leaves the rest in it.
macro_rules! message_job {
    ($verb:expr, $version:expr, $bodies:expr, $decode:expr) => {{
        let (version, bodies, decode) = ($version, $bodies, $decode);
        let messages: Vec<_> = bodies.iter().map(|body| decode(&mut body.clone(), version).unwrap()).collect();
        let mut out = BytesMut::new();
        for (message, body) in messages.iter().zip(&bodies) {
            out.clear();
            message.encode(&mut out, version).unwrap();
            assert!(out[..] == body[..], "the crate writes other bytes");
        }
        if $verb == "decode" {
            Box::new(move || {
                let read = bodies.iter().map(|body| {
                    let mut rest = body.clone();
                    black_box(decode(&mut rest, version).unwrap());
                    body.len() - rest.len()
                });
                read.sum()
            }) as Job
        } else {
            Box::new(move || {
                let written = messages.iter().map(|message| {
                    out.clear();
                    message.encode(&mut out, version).unwrap();
                    black_box(&out).len()
                });
                written.sum()
            })
        }
    }};
}

fn kafka_protocol(verb: &str, kind: &str, version: i16, items: Vec<Bytes>) -> Job {
    use kafka_protocol::{messages::*, protocol::*, records::RecordBatchDecoder};
    match kind {
        "OffsetCommitRequest" => message_job!(verb, version, items, OffsetCommitRequest::decode::<Bytes>),
        "JoinGroupResponse" => message_job!(verb, version, items, JoinGroupResponse::decode::<Bytes>),
        "MetadataResponse" => message_job!(verb, version, items, MetadataResponse::decode::<Bytes>),
        "FetchResponse" => message_job!(verb, version, items, FetchResponse::decode::<Bytes>),
        "records" => Box::new(move || {
            let (mut set, mut sum) = (items[0].clone(), 0);
            while !set.is_empty() {
                for r in RecordBatchDecoder::decode(&mut set).unwrap().records {
                    sum += r.offset as usize + r.key.map_or(0, |b| b.len()) + r.value.map_or(0, |b| b.len()) + r.headers.len();
                }
            }
            sum
        }),
        _ => panic!("no workload is called {kind}"),
    }
}

/// Uses the borrowed types, which copy no string and no bytes.
#[allow(noop_method_call, suspicious_double_ref_op)] // the macro clones a slice as it does Bytes
fn krabka_protocol(verb: &str, kind: &str, version: i16, items: Vec<Bytes>) -> Job {
    use krabka_protocol::{DecodeBorrow, Encode, borrowed::*, records::RecordBatchBorrowed};
    let items: Vec<&'static [u8]> = items.iter().map(|item| &*item.to_vec().leak()).collect();
    match kind {
        "OffsetCommitRequest" => message_job!(verb, version, items, offset_commit_request::OffsetCommitRequest::decode_borrow),
        "JoinGroupResponse" => message_job!(verb, version, items, join_group_response::JoinGroupResponse::decode_borrow),
        "MetadataResponse" => message_job!(verb, version, items, metadata_response::MetadataResponse::decode_borrow),
        "FetchResponse" => message_job!(verb, version, items, fetch_response::FetchResponse::decode_borrow),
        "records" => Box::new(move || {
            let (mut set, mut sum) = (items[0], 0);
            while !set.is_empty() {
                let batch = RecordBatchBorrowed::decode_borrow(&mut set, 0).unwrap();
                for r in &batch {
                    let r = r.unwrap();
                    let offset = batch.header().base_offset.get() + i64::from(r.offset_delta);
                    sum += offset as usize + r.key.map_or(0, <[u8]>::len) + r.value.map_or(0, <[u8]>::len) + r.headers.len();
                }
            }
            sum
        }),
        _ => panic!("no workload is called {kind}"),
    }
}

fn read_items(path: &str) -> Vec<Bytes> {
    let (mut file, mut items) = (Bytes::from(std::fs::read(path).unwrap()), Vec::new());
    while file.has_remaining() {
        let size = file.get_u32() as usize;
        items.push(file.split_to(size));
    }
    items
}

fn main() {
    let new_job = match std::env::args().nth(1).as_deref() {
        Some("kafka-protocol") => kafka_protocol,
        Some("krabka-protocol") => krabka_protocol,
        _ => panic!("the argument must be kafka-protocol or krabka-protocol"),
    };
    let mut jobs: HashMap<String, Job> = HashMap::new();
    for line in stdin().lines() {
        let line = line.unwrap();
        let (calls, name) = line.split_once(' ').unwrap();
        let job = jobs.entry(name.into()).or_insert_with(|| {
            let words: Vec<_> = name.split(' ').collect();
            new_job(words[0], words[1], words[2].parse().unwrap(), read_items(words[3]))
        });
        let (calls, mut sum) = (calls.parse().unwrap(), job());
        let start = Instant::now();
        for _ in 0..calls {
            sum = black_box(job());
        }
        println!("{} {sum}", start.elapsed().as_nanos());
    }
}
