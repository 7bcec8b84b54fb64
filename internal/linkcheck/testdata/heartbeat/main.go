package main

import (
	"fmt"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
)

func main() {
	fmt.Println(kcodec.AppendRequest(nil, new(header.Request), kmsg.NewHeartbeatRequest()))
}
