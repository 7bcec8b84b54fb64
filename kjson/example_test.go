package kjson_test

import (
	"fmt"
	"log"

	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
)

func ExampleMarshal() {
	req := kmsg.NewHeartbeatRequest()
	req.GroupID, req.GenerationID, req.MemberID = "billing", 3, "a-1"
	text, err := kjson.Marshal(req, 4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", text)
	// Output: {"groupId":"billing","generationId":3,"memberId":"a-1","groupInstanceId":null}
}

func ExampleUnmarshal() {
	var req kmsg.HeartbeatRequest
	err := kjson.Unmarshal([]byte(`{"groupId":"billing","generationId":"3"}`), &req, 4)
	fmt.Println(err)
	// Output: HeartbeatRequest v4: GenerationID at byte 36: malformed: want an integer, got a string
}
