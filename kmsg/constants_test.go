package kmsg_test

import (
	"fmt"
	"log"

	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// This asks for every ACL that applies to one topic.
func ExampleDescribeACLsRequest() {
	req := kmsg.NewDescribeACLsRequest()
	req.ResourceTypeFilter, req.ResourceNameFilter = kmsg.ACLResourceTopic, wire.Some("orders")
	req.PatternTypeFilter = kmsg.ACLPatternMatch // prefixes of the name, and "*", too
	req.PrincipalFilter, req.HostFilter = wire.Null[string]{}, wire.Null[string]{}
	req.Operation, req.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionAny

	text, err := kjson.Marshal(req, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(text))
	// Output: {"resourceTypeFilter":2,"resourceNameFilter":"orders","patternTypeFilter":2,"principalFilter":null,"hostFilter":null,"operation":1,"permissionType":1}
}
