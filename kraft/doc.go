// Package kraft reads and writes the records of KRaft's metadata log and of its snapshots, in which
// a cluster's controllers keep its brokers, topics, configs, ACLs and credentials.
//
// Read the file with a record.Scanner, and give each record's key and value to a [Record]. There is
// one generated struct for each type of metadata record, such as [TopicRecord]. They work like the
// messages of package kmsg, which has those of the quorum's control records.
//
// Nothing is masked: [UserScramCredentialRecord], [DelegationTokenRecord] and [ConfigRecord] hold secrets.
package kraft

//go:generate go run ../gen -in ../schemas/kraft -out . -package kraft -tables
