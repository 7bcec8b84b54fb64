package proxy

import (
	"strconv"

	"github.com/kcodec/kcodec/kmsg"
)

// An Operation is what a client wants to do with a topic, a group, a transactional id or the cluster.
// The numbers are those of Kafka's ACLs, so Operation(acl.Operation) converts one.
type Operation int8

// The operations that a [Policy] is asked about. docs/proxy.md lists which request needs which.
const (
	Read            = Operation(kmsg.ACLOperationRead)
	Write           = Operation(kmsg.ACLOperationWrite)
	Create          = Operation(kmsg.ACLOperationCreate)
	Delete          = Operation(kmsg.ACLOperationDelete)
	Alter           = Operation(kmsg.ACLOperationAlter)
	Describe        = Operation(kmsg.ACLOperationDescribe)
	DescribeConfigs = Operation(kmsg.ACLOperationDescribeConfigs)
	AlterConfigs    = Operation(kmsg.ACLOperationAlterConfigs)
	IdempotentWrite = Operation(kmsg.ACLOperationIdempotentWrite)
)

// clusterAction is what brokers and controllers ask of each other. No policy can allow it.
const clusterAction = Operation(kmsg.ACLOperationClusterAction)

var operationNames = map[Operation]string{
	Read: "Read", Write: "Write", Create: "Create", Delete: "Delete", Alter: "Alter",
	Describe: "Describe", DescribeConfigs: "DescribeConfigs", AlterConfigs: "AlterConfigs",
	IdempotentWrite: "IdempotentWrite",
}

// String returns the name that Kafka's ACLs use, such as "DescribeConfigs".
func (op Operation) String() string {
	if name, ok := operationNames[op]; ok {
		return name
	}
	return "Operation(" + strconv.Itoa(int(op)) + ")"
}
